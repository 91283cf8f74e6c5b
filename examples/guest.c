/* A whole guest, written from docs/protocol.md without our driver. Its tests follow the Collatz sequence. */
#include <stdio.h>
#include <string.h>
#include <time.h>

static unsigned long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static unsigned long long clock_step(void)
{
    unsigned long long first = now(), next = first;
    for (int reads = 0; reads < 200000 && next == first; reads++) {
        next = now();
    }
    return next - first;
}

static unsigned steps_to_one(unsigned last_start)
{
    unsigned steps = 0;
    for (unsigned start = 1; start <= last_start; start++) {
        for (unsigned number = start; number != 1; steps++) {
            number = number % 2 == 0 ? number / 2 : 3 * number + 1;
        }
    }
    return steps;
}

static void run(const char *test, unsigned long iterations, int checks)
{
    /* Volatile, so that the compiler can neither drop a call nor take it out of the loop. */
    volatile unsigned input = strcmp(test, "few") == 0 ? 100 : 1000, result = 0;
    unsigned long long start = now();
    for (unsigned long i = 0; i < iterations; i++) {
        result = steps_to_one(input);
    }
    unsigned long long nanos = now() - start;
    if (checks) {
        printf("\n@wg out %08x\n", result);
    }
#ifdef __wasm__
    printf("\n@wg memory %llu\n", 65536ull * __builtin_wasm_memory_size(0));
#endif
    printf("\n@wg time %llu 0\n", nanos);
}

int main(void)
{
    char line[256], verb[8], test[201];
    unsigned long count;
    printf("\n@wg ready 1\n");
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL) {
        if (sscanf(line, "%7s %200s %lu", verb, test, &count) != 3) {
            return 2;
        } else if (strcmp(verb, "list") == 0) {
            printf("\n@wg test few\n@wg test many\n@wg time 0 0\n");
        } else if (strcmp(verb, "clock") == 0) {
            printf("\n@wg time %llu 0\n", clock_step());
        } else {
            run(test, count, strcmp(verb, "check") == 0);
        }
    }
    return 0;
}
