/* Writes a long arithmetic expression, and evaluates it by recursive descent. */
#include <assert.h>

#include "draw.h"

enum { TERMS = 2000, DEPTH = 4, MOST_BYTES_A_TERM = 160 };

static char *write_expression(char *out, uint32_t *state, int depth)
{
    if (depth == 0 || draw(state, 4) == 0) {
        for (uint32_t digits = 1 + draw(state, 4); digits > 0; digits--) {
            *out++ = (char) ('0' + draw(state, 10));
        }
        return out;
    }
    *out++ = '(';
    out = write_expression(out, state, depth - 1);
    *out++ = "+-*"[draw(state, 3)];
    out = write_expression(out, state, depth - 1);
    *out++ = ')';
    return out;
}

static uint32_t read_sum(const char **text);

static uint32_t read_factor(const char **text)
{
    uint32_t value = 0;
    if (**text == '(') {
        ++*text;
        value = read_sum(text);
        assert(**text == ')');
        ++*text;
    }
    for (; **text >= '0' && **text <= '9'; ++*text) {
        value = 10 * value + (uint32_t) (**text - '0');
    }
    return value;
}

static uint32_t read_product(const char **text)
{
    uint32_t value = read_factor(text);
    while (**text == '*') {
        ++*text;
        value *= read_factor(text);
    }
    return value;
}

static uint32_t read_sum(const char **text)
{
    uint32_t value = read_product(text);
    while (**text == '+' || **text == '-') {
        value = *(*text)++ == '+' ? value + read_product(text) : value - read_product(text);
    }
    return value;
}

int main(void)
{
    static char text[TERMS * MOST_BYTES_A_TERM];
    uint32_t state = first_state;
    char *end = text;
    for (int term = 0; term < TERMS; term++) {
        end = write_expression(end, &state, DEPTH);
        *end++ = '+';
    }
    end[-1] = '\0';
    const char *cursor = text;
    printf("%u\n", read_sum(&cursor));
    assert(cursor == end - 1);
    return 0;
}
