/* Packs text with back references found through a hash table, and unpacks it again. */
#include <assert.h>
#include <string.h>

#include "draw.h"

/* A byte of MATCH or more starts a reference: its rest is the length, and two bytes of distance follow. */
enum { SIZE = 60000, SLOTS = 4096, SHORTEST = 4, MATCH = 128, LONGEST = 127 };

static uint32_t pack(const uint8_t *text, uint8_t *out)
{
    static uint16_t seen[SLOTS];
    memset(seen, 0, sizeof seen);
    uint32_t used = 0;
    for (uint32_t at = 0; at < SIZE;) {
        uint32_t word, length = 0;
        memcpy(&word, text + at, sizeof word);
        uint32_t slot = word * 2654435761u >> 20, earlier = seen[slot];
        seen[slot] = (uint16_t) at;
        while (earlier < at && length < LONGEST && at + length < SIZE && text[earlier + length] == text[at + length]) {
            length++;
        }
        if (length < SHORTEST) {
            out[used++] = text[at++];
            continue;
        }
        out[used++] = (uint8_t) (MATCH + length);
        out[used++] = (uint8_t) (at - earlier);
        out[used++] = (uint8_t) ((at - earlier) >> 8);
        at += length;
    }
    return used;
}

static void unpack(const uint8_t *packed, const uint8_t *end, uint8_t *out)
{
    while (packed < end) {
        if (*packed < MATCH) {
            *out++ = *packed++;
            continue;
        }
        const uint8_t *from = out - (packed[1] | packed[2] << 8);
        for (int left = packed[0] - MATCH; left > 0; left--) {
            *out++ = *from++;
        }
        packed += 3;
    }
}

int main(void)
{
    static uint8_t text[SIZE + sizeof(uint32_t)], packed[SIZE], again[SIZE];
    uint32_t state = first_state, word_state = 0;
    for (uint32_t at = 0, left = 0; at < SIZE; at++, left--) {
        if (left == 0) {
            word_state = draw(&state, 1 + draw(&state, 500));
            left = 3 + word_state % 8;
        }
        text[at] = left == 1 ? ' ' : (uint8_t) ('a' + draw(&word_state, 26));
    }
    uint32_t used = pack(text, packed);
    unpack(packed, packed + used, again);
    assert(memcmp(text, again, SIZE) == 0);
    printf("%u bytes\n", used);
    return 0;
}
