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
    /* A module exports its own malloc. A library that calls nothing of the C library is not even linked to one. */
    if (address == NULL && strcmp(name, "malloc") == 0) {
        return (void *) malloc;
    }
    if (address == NULL) {
        fail("the library of --native has no function ", name);
    }
    return address;
}

void load_input(void *room, size_t length)
{
    if (length > 0 && room == NULL) {
        fail("--alloc gave no room for a file: it returned ", "0");
    }
    if (length > 0 && fread(room, 1, length, stdin) != length) {
        fail("a file ended early", "");
    }
}

uint32_t checksum(const void *input, size_t length)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < length; i++) {
        sum = sum * 16777619u + ((const unsigned char *) input)[i];
    }
    return sum;
}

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

void show_input_if_changed(const void *input, size_t length, uint32_t at_first)
{
    uint32_t sum = checksum(input, length);
    if (sum != at_first) {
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
    uint64_t start = now();
    for (unsigned long i = 0; i < iterations; i++) {
        tests[number].call();
    }
    uint64_t nanos = now() - start;
    if (strcmp(verb, "check") == 0) {
        tests[number].show();
    }
    return nanos;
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
