/* A fixed sequence of numbers, from a seed that the compiler cannot see through. */
#include <stdint.h>
#include <stdio.h>

static volatile uint32_t first_state = 2026;

static inline uint32_t draw(uint32_t *state, uint32_t below)
{
    *state = *state * 747796405u + 2891336453u;
    return (uint32_t) ((uint64_t) (*state ^ *state >> 15) * below >> 32);
}
