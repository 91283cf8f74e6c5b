/* All tests share one module, so keep every name but `main` static. */
#include <stdio.h>

#include "generator.h"

enum { BINS = 64, DRAWS = 100000 };

static unsigned fullest(const unsigned *bins)
{
    unsigned best = 0;
    for (unsigned bin = 1; bin < BINS; bin++) {
        best = bins[bin] > bins[best] ? bin : best;
    }
    return best;
}

int main(void)
{
    unsigned bins[BINS] = {0};
    uint32_t state = 1;
    for (int draw = 0; draw < DRAWS; draw++) {
        bins[next_number(&state) % BINS]++;
    }
    printf("bin %u is the fullest\n", fullest(bins));
    return 0;
}
