/* The guest's side of the protocol in docs/protocol.md: answers the host's commands, one at a time. */
#include "driver.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "keep_memory.h"

enum { PROTOCOL_VERSION = 1 };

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
    if (test->name[0] != '.') {
        wg_reset();
    }
    return test->run();
}

/* Tells the host the size of the module's memory, if that has changed. */
static void report_memory(void)
{
#ifdef __wasm__
    static size_t reported;
    size_t pages = __builtin_wasm_memory_size(0);
    if (pages != reported) {
        wg_reply("memory %llu", (unsigned long long) pages << 16);
    }
    reported = pages;
#endif
}

static void run(const struct wg_test *test, unsigned long iterations, int capture)
{
    wg_test_begin(0);
    int result = test->get_ready != NULL ? test->get_ready() : 0;
    wg_test_begin(capture);
    uint64_t start = now();
    for (unsigned long i = 0; i < iterations && result == 0; i++) {
        result = iterate(test);
    }
    uint64_t elapsed = now() - start;
    wg_test_end();
    report_memory();
    wg_reply("time %llu %d", (unsigned long long) elapsed, result);
}

static void list(const struct wg_test *test)
{
    for (; test->name != NULL; test++) {
        wg_reply("test %s", test->name);
    }
}

/* Returns what is wrong with the command, if anything. */
static const char *answer(char *command)
{
    const char *verb = strtok(command, " "), *name = strtok(NULL, " "), *count = strtok(NULL, " ");
    if (count == NULL) {
        return "a command has three words";
    }
    if (strcmp(verb, "clock") == 0) {
        wg_reply("time %llu 0", (unsigned long long) clock_step());
        return NULL;
    }
    if (strcmp(verb, "list") == 0) {
        list(wg_tests);
        list(wg_calibrations);
        wg_reply("time 0 0");
        return NULL;
    }
    int checks = strcmp(verb, "check") == 0;
    const struct wg_test *test = find(name[0] == '.' ? wg_calibrations : wg_tests, name);
    if (test == NULL || !(checks || strcmp(verb, "run") == 0)) {
        return "there is no such command or test";
    }
    run(test, strtoul(count, NULL, 10), checks);
    return NULL;
}

static int fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    return 2;
}

int main(void)
{
    char command[256];
    keep_freed_memory();
    if (wg_take_input() != 0) {
        return fail("cannot take over standard input");
    }
    if (wg_setup() != 0) {
        return fail("the suite's wg_setup failed");
    }
    wg_reply("ready %d", PROTOCOL_VERSION);
    while (wg_read_command(command, sizeof command)) {
        const char *mistake = answer(command);
        if (mistake != NULL) {
            return fail(mistake);
        }
    }
    return 0;
}
