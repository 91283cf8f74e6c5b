/* A small register machine in which every instruction is an indirect call. */
#include "draw.h"

enum { REGISTERS = 8, LENGTH = 64, PASSES = 2000 };

struct instruction {
    void (*perform)(uint32_t *to, uint32_t from);
    uint8_t to, from;
};

static void add(uint32_t *to, uint32_t from) { *to += from + 1; }
static void flip(uint32_t *to, uint32_t from) { *to ^= from >> 3; }
static void scale(uint32_t *to, uint32_t from) { *to *= from | 1; }
static void turn(uint32_t *to, uint32_t from) { *to = *to << 5 | from >> 27; }

int main(void)
{
    static void (*const operations[])(uint32_t *, uint32_t) = {add, flip, scale, turn};
    struct instruction program[LENGTH];
    uint32_t state = first_state, registers[REGISTERS] = {1, 2, 3, 4, 5, 6, 7, 8}, sum = 0;
    for (int i = 0; i < LENGTH; i++) {
        program[i].perform = operations[draw(&state, 4)];
        program[i].to = (uint8_t) draw(&state, REGISTERS);
        program[i].from = (uint8_t) draw(&state, REGISTERS);
    }
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < LENGTH; i++) {
            program[i].perform(&registers[program[i].to], registers[program[i].from]);
        }
        sum = 3 * sum + registers[pass % REGISTERS];
    }
    printf("%u\n", sum);
    return 0;
}
