/* Tells how long a phase before the guest's `_start` took, for wasmgauge's measure `instantiate`. */
#pragma once

#include <stdio.h>
#include <time.h>

static inline long long phase_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* `start` is a reading of `phase_clock`. */
static inline void end_phase(const char *name, long long start)
{
    fprintf(stderr, "@wg %s %lld\n", name, phase_clock() - start);
}
