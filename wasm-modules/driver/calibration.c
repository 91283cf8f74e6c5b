/* Plain scalar loops that any compiler turns into near-native code and no interpreter runs quickly.
 * They are in every module, so that a silent interpreter is caught whatever the suite.
 * `wasm-modules/trial/loops.wat` has the same loops. Change both files together. */
#include "driver.h"

#include <stdint.h>

static volatile uint32_t seed = 0x2545f491;
static volatile uint32_t result;

static int mix(void)
{
    uint32_t a = seed, b = ~a, c = a * 3, d = a * 5;
    for (uint32_t i = 0; i < 8000; i++) {
        a += (b << 7 | b >> 25) ^ i;
        c += (d << 9 | d >> 23) ^ i;
        b ^= a + 1;
        d ^= c + 3;
    }
    result = a ^ b ^ c ^ d;
    return 0;
}

static int count(void)
{
    static uint32_t bins[256];
    uint32_t state = seed;
    for (uint32_t i = 0; i < 12000; i++) {
        state += 0x9e3779b9u;
        bins[(state ^ state >> 15) >> 8 & 255] += state >> 28;
    }
    result = bins[seed & 255];
    return 0;
}

static int scan(void)
{
    static uint32_t sums[1024];
    uint32_t sum = seed;
    for (uint32_t i = 0; i < 16000; i++) {
        sum += sums[i & 1023] >> 3 ^ i;
        sums[(i + 512) & 1023] = sum;
    }
    result = sum;
    return 0;
}

/* What an iteration costs when a test only prints a result that it already has. */
static int empty(void) { return wg_fprintf(stdout, "%u\n", (unsigned) seed); }

const struct wg_test wg_calibrations[] = {
    {".mix", mix, NULL}, {".count", count, NULL}, {".scan", scan, NULL}, {".empty", empty, NULL}, {NULL, NULL, NULL}};
