/* The guest's side of lockstep: reads commands from standard input, and answers on standard output.
 *
 *   (at start)     @wg ready
 *   run TEST N     @wg time NANOS RESULT      N separate calls; RESULT is the first that is not 0
 *   check TEST 1   @wg out HEX ...            what the test printed, then the time as above
 *   clock - 0      @wg time NANOS 0           the clock's smallest step, or 0 if it never moves
 */
#include "driver.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

__attribute__((weak)) int wg_setup(void) { return 0; }
__attribute__((weak)) void wg_reset(void) {}

static uint64_t now(void)
{
    struct timespec time = {0, 0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t) time.tv_sec * 1000000000u + (uint64_t) time.tv_nsec;
}

static uint64_t clock_step(void)
{
    uint64_t smallest = 0, last = now();
    for (int reads = 0, steps = 0; reads < 200000 && steps < 200; reads++) {
        uint64_t step = now() - last;
        last += step;
        if (step != 0) {
            steps++;
            smallest = smallest == 0 || step < smallest ? step : smallest;
        }
    }
    return smallest;
}

static const struct wg_test *find(const struct wg_test *test, const char *name)
{
    while (test->name != NULL && strcmp(test->name, name) != 0) {
        test++;
    }
    return test->name != NULL ? test : NULL;
}

/* Never inlined, so that a JIT which only swaps code between calls reaches its top tier here too. */
__attribute__((noinline)) static int iterate(const struct wg_test *test)
{
    wg_reset();
    return test->run();
}

static void run(const struct wg_test *test, unsigned long iterations, int capture)
{
    int result = 0;
    if (capture) {
        wg_capture_begin();
    }
    uint64_t start = now();
    for (unsigned long i = 0; i < iterations && result == 0; i++) {
        result = iterate(test);
    }
    uint64_t elapsed = now() - start;
    wg_capture_end();
    wg_reply("time %llu %d", (unsigned long long) elapsed, result);
}

int main(void)
{
    char line[256];
    if (wg_setup() != 0) {
        fputs("the suite's wg_setup failed\n", stderr);
        return 2;
    }
    wg_reply("ready");
    while (fgets(line, sizeof line, stdin) != NULL) {
        const char *verb = strtok(line, " \n"), *name = strtok(NULL, " \n"), *count = strtok(NULL, " \n");
        if (count == NULL) {
            fputs("a command has three words\n", stderr);
            return 2;
        }
        if (strcmp(verb, "clock") == 0) {
            wg_reply("time %llu 0", (unsigned long long) clock_step());
            continue;
        }
        const struct wg_test *test = find(name[0] == '.' ? wg_calibrations : wg_tests, name);
        if (test == NULL) {
            fprintf(stderr, "no test is called %s\n", name);
            return 2;
        }
        run(test, strtoul(count, NULL, 10), strcmp(verb, "check") == 0);
    }
    return 0;
}
