/* Runs a WASI command that `wasm2c --module-name=guest` has translated: guest [--dir HOST::GUEST]... -- [ARGS...] */
#include "wasi.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../phases.h"
#include "guest.h"
#include "wasm-rt-impl.h"

enum { STATUS_USAGE = 2, STATUS_TRAP = 134 };

static w2c_guest instance;

static void instantiate(void)
{
    /* A module without imports takes no second argument. */
    void (*any)(void) = (void (*)(void)) wasm2c_guest_instantiate;
    _Generic(&wasm2c_guest_instantiate,
        void (*)(w2c_guest *): ((void (*)(w2c_guest *)) any)(&instance),
        default: ((void (*)(w2c_guest *, struct w2c_wasi__snapshot__preview1 *)) any)(&instance, NULL));
}

static bool read_options(char **word)
{
    for (; word[0] != NULL && word[1] != NULL && strcmp(word[0], "--dir") == 0; word += 2) {
        char *separator = strstr(word[1], "::");
        if (separator == NULL) {
            return false;
        }
        *separator = '\0';
        if (!preopen(word[1], separator + 2)) {
            perror(word[1]);
            return false;
        }
    }
    if (word[0] == NULL || strcmp(word[0], "--") != 0) {
        return false;
    }
    word[0] = "guest";
    guest_arguments = word;
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 1 || !read_options(argv + 1)) {
        fputs("usage: guest [--dir HOST::GUEST]... -- [ARGS...]\n", stderr);
        return STATUS_USAGE;
    }
    /* In WASI, writing to a closed pipe is an error like any other. */
    signal(SIGPIPE, SIG_IGN);
    wasm_rt_init();
    int trap = WASM_RT_SETJMP(g_wasm_rt_jmp_buf);
    if (trap != 0) {
        fprintf(stderr, "trap: %s\n", wasm_rt_strerror((wasm_rt_trap_t) trap));
        return STATUS_TRAP;
    }
    /* Every module that is measured exports a memory: the rewriter adds one to a user's module that has none. */
    guest_memory = w2c_guest_memory(&instance);
    long long start_of_phase = phase_clock();
    instantiate();
    end_phase("instantiated", start_of_phase);
    w2c_guest_0x5Fstart(&instance);
    return 0;
}
