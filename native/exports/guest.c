/* Calls the functions of a shared library by the protocol in docs/protocol.md, as the injected driver calls exports. */
#include "guest.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "keep_memory.h"

static void *library;

static _Noreturn void fail(const char *what, const char *detail)
{
    fprintf(stderr, "%s%s\n", what, detail);
    exit(1);
}

void nothing(void) {}

void *symbol(const char *name)
{
    void *address = dlsym(library, name);
    /* A module exports its own malloc and free. A library that calls nothing of the C library is not even linked to one. */
    if (address == NULL && strcmp(name, "malloc") == 0) {
        return (void *) malloc;
    }
    if (address == NULL && strcmp(name, "free") == 0) {
        return (void *) free;
    }
    if (address == NULL) {
        fail("the library of --native has no function ", name);
    }
    return address;
}

/* The same as in wasm-modules/injected/inputs.wat. */
static uint32_t checksum(const void *bytes, size_t length)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < length; i++) {
        sum = sum * 16777619u + ((const unsigned char *) bytes)[i];
    }
    return sum;
}

void load_input(struct input *input)
{
    input->bytes = malloc(input->length + 1);
    if (input->bytes == NULL || fread(input->bytes, 1, input->length, stdin) != input->length) {
        fail("cannot read a file", "");
    }
    input->sum = checksum(input->bytes, input->length);
}

void put_input(const struct input *input, void *room)
{
    if (input->length == 0) {
        return;
    }
    if (room == NULL) {
        fail("--alloc gave no room for a file: it returned ", "0");
    }
    memcpy(room, input->bytes, input->length);
}

int has_changed(const struct input *input, const void *room) { return checksum(room, input->length) != input->sum; }

void show(int64_t number)
{
    char line[24];
    snprintf(line, sizeof line, "%" PRId64 "\n", number);
    printf("\n@wg out ");
    for (const char *letter = line; *letter != '\0'; letter++) {
        printf("%02x", *letter);
    }
    printf("\n");
}

void show_float(double number)
{
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    show(number == number ? bits : -1);
}

void show_input_if_changed(const struct input *input, const void *room)
{
    uint32_t sum = checksum(room, input->length);
    if (sum != input->sum) {
        show(sum);
    }
}

static uint64_t now(void)
{
    struct timespec time = {0, 0};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t) time.tv_sec * 1000000000u + (uint64_t) time.tv_nsec;
}

static uint64_t clock_step(void)
{
    uint64_t first = now(), step = 0;
    for (int reads = 0; reads < 200000 && step == 0; reads++) {
        step = now() - first;
    }
    return step;
}

static uint64_t time_batch(const struct test *test, unsigned long calls, int shows)
{
    void (*call)(void) = test->call;
    uint64_t start = now();
    for (unsigned long i = 0; i < calls; i++) {
        call();
    }
    uint64_t timed = now() - start;
    if (shows) {
        test->show();
    }
    return timed;
}

/* Times each call by itself, so that supplying and releasing its files is not timed. A span also holds about one reading
 * of the clock, so the shortest time between two readings is taken off each. */
static uint64_t time_stepwise(struct test *test, unsigned long calls, int shows)
{
    uint64_t timed = 0, reading = UINT64_MAX, first = now();
    for (unsigned long i = 0; i < calls; i++) {
        test->supply();
        uint64_t before = now(), start = now();
        test->call();
        timed += now() - start;
        reading = start - before < reading ? start - before : reading;
        if (shows) {
            test->show();
        }
        if (test->stepping == UNKNOWN) {
            test->stepping = test->has_changed_input() ? STEPWISE : IN_ONE_BATCH;
        }
        test->release();
    }
    timed -= reading * calls < timed ? reading * calls : 0;
    printf("\n@wg untimed %" PRIu64 "\n", now() - first - timed);
    return timed;
}

/* Returns the time to send. A word without digits, such as `.empty`, reads as 0. */
static uint64_t answer(const char *verb, const char *word, unsigned long iterations)
{
    if (strcmp(verb, "list") == 0) {
        printf("\n@wg test .empty\n");
        for (size_t number = 1; number < test_count; number++) {
            printf("\n@wg test %zu\n", number);
        }
        return 0;
    }
    if (strcmp(verb, "clock") == 0) {
        return clock_step();
    }
    size_t number = strtoul(word, NULL, 10);
    if (number >= test_count) {
        fail("there is no test ", word);
    }
    static const struct test *last_test;
    struct test *test = &tests[number];
    /* Another test's file may have had the same room. */
    if (test != last_test && test->stepping == IN_ONE_BATCH) {
        test->supply();
    }
    last_test = test;
    int shows = strcmp(verb, "check") == 0;
    return test->stepping == IN_ONE_BATCH ? time_batch(test, iterations, shows) : time_stepwise(test, iterations, shows);
}

int main(void)
{
    char line[256], verb[8], word[201];
    unsigned long iterations;
    keep_freed_memory();
    library = dlopen(library_path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        fail("with --invoke, --native must be a shared library: ", dlerror());
    }
    set_up();
    printf("\n@wg ready 1\n");
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL) {
        if (sscanf(line, "%7s %200s %lu", verb, word, &iterations) != 3) {
            fail("a command has three words", "");
        }
        printf("\n@wg time %" PRIu64 " 0\n", answer(verb, word, iterations));
    }
    return 0;
}
