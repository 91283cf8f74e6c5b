/* Moves bodies under their own gravity, in double precision. */
#include <assert.h>
#include <math.h>

#include "draw.h"

/* WebAssembly has no fused multiply-add, so native must not use one either, or the results would differ. */
#pragma STDC FP_CONTRACT OFF

enum { BODIES = 24, STEPS = 200, AXES = 3 };
static const double TICK = 0.001, SOFTENING = 0.05;

int main(void)
{
    double place[BODIES][AXES], speed[BODIES][AXES] = {{0}};
    uint32_t state = first_state;
    for (int i = 0; i < BODIES * AXES; i++) {
        place[i / AXES][i % AXES] = draw(&state, 2000) / 500.0 - 2;
    }
    for (int step = 0; step < STEPS; step++) {
        for (int a = 0; a < BODIES; a++) {
            for (int b = a + 1; b < BODIES; b++) {
                double gap[AXES], square = SOFTENING;
                for (int axis = 0; axis < AXES; axis++) {
                    gap[axis] = place[b][axis] - place[a][axis];
                    square += gap[axis] * gap[axis];
                }
                double pull = TICK / (square * sqrt(square));
                for (int axis = 0; axis < AXES; axis++) {
                    speed[a][axis] += pull * gap[axis];
                    speed[b][axis] -= pull * gap[axis];
                }
            }
        }
        for (int i = 0; i < BODIES * AXES; i++) {
            place[i / AXES][i % AXES] += TICK * speed[i / AXES][i % AXES];
        }
    }
    double momentum = 0;
    for (int a = 0; a < BODIES; a++) {
        momentum += speed[a][0];
    }
    assert(fabs(momentum) < 1e-9);
    printf("%.9f %.9f\n", place[0][0], speed[BODIES - 1][2]);
    return 0;
}
