/* The settings of Wasmtime's command line, `-W`, `-O` and `-C`, as calls of its library. */
#pragma once

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "library.h"

/* A configuration, and what its store needs. */
struct engine_settings {
    void *config;
    bool has_fuel, has_epochs;
    uint64_t fuel;
    unsigned timeout_seconds;
};

enum kind { SWITCH, NUMBER, CHOICE };

/* The settings that are one call of `wasmtime_config_FUNCTION_set`. A choice is passed as its place in the list. */
static const struct plain_setting {
    char group;
    const char *name, *function;
    enum kind kind;
    const char *choices[4];
} PLAIN_SETTINGS[] = {
    {'W', "nan-canonicalization", "cranelift_nan_canonicalization", SWITCH, {0}},
    {'W', "shared-memory", "shared_memory", SWITCH, {0}},
    {'W', "gc-support", "gc_support", SWITCH, {0}},
    {'W', "async-stack-size", "async_stack_size", NUMBER, {0}},
    {'O', "opt-level", "cranelift_opt_level", CHOICE, {"0", "2", "s"}},
    {'O', "regalloc-algorithm", "cranelift_regalloc_algorithm", CHOICE, {"backtracking", "single-pass"}},
    {'O', "memory-may-move", "memory_may_move", SWITCH, {0}},
    {'O', "memory-init-cow", "memory_init_cow", SWITCH, {0}},
    {'O', "signals-based-traps", "signals_based_traps", SWITCH, {0}},
    {'O', "memory-reservation", "memory_reservation", NUMBER, {0}},
    {'O', "memory-reservation-for-growth", "memory_reservation_for_growth", NUMBER, {0}},
    {'O', "memory-guard-size", "memory_guard_size", NUMBER, {0}},
    {'O', "static-memory-forced", "static_memory_forced", SWITCH, {0}},
    {'O', "static-memory-maximum-size", "static_memory_maximum_size", NUMBER, {0}},
    {'O', "static-memory-guard-size", "static_memory_guard_size", NUMBER, {0}},
    {'O', "dynamic-memory-guard-size", "dynamic_memory_guard_size", NUMBER, {0}},
    {'C', "compiler", "strategy", CHOICE, {"auto", "cranelift", "winch"}},
    {'C', "parallel-compilation", "parallel_compilation", SWITCH, {0}},
    {'C', "native-unwind-info", "native_unwind_info", SWITCH, {0}},
    {'C', "cranelift-debug-verifier", "cranelift_debug_verifier", SWITCH, {0}},
};

static bool is(const char *text, const char *word)
{
    return text != NULL && strcmp(text, word) == 0;
}

static _Noreturn void refuse_value(const char *name, const char *value)
{
    fail(STATUS_USAGE, "Error: cannot read `%s` as a value of %s", value == NULL ? "" : value, name);
}

/* A switch that has no value is on. */
static bool switch_of(const char *name, const char *value)
{
    if (value == NULL || is(value, "y") || is(value, "yes") || is(value, "true")) {
        return true;
    }
    if (!is(value, "n") && !is(value, "no") && !is(value, "false")) {
        refuse_value(name, value);
    }
    return false;
}

/* A decimal or hexadecimal number, which `unit` may follow. */
static uint64_t number_of(const char *name, const char *value, const char *unit)
{
    if (value == NULL || value[0] < '0' || value[0] > '9') {
        refuse_value(name, value);
    }
    char *end;
    errno = 0;
    uint64_t number = strtoull(value, &end, strncmp(value, "0x", 2) == 0 ? 16 : 10);
    if (errno != 0 || (*end != '\0' && !is(end, unit))) {
        refuse_value(name, value);
    }
    return number;
}

static uint8_t choice_of(const struct plain_setting *setting, const char *value)
{
    /* The command line has a level 1, which is its level 2. */
    const char *wanted = is(setting->name, "opt-level") && is(value, "1") ? "2" : value;
    for (uint8_t place = 0; setting->choices[place] != NULL; place++) {
        if (is(wanted, setting->choices[place])) {
            return place;
        }
    }
    refuse_value(setting->name, value);
}

static void dashes_to_underscores(char *text)
{
    for (char *dash = strchr(text, '-'); dash != NULL; dash = strchr(dash, '-')) {
        *dash = '_';
    }
}

static void *setter(const char *prefix, const char *name)
{
    char function[128];
    snprintf(function, sizeof function, "wasmtime_config_%s%.80s_set", prefix, name);
    dashes_to_underscores(function);
    return symbol(function);
}

static void apply_plain(void *config, const struct plain_setting *setting, const char *value)
{
    void *function = setter("", setting->function);
    if (setting->kind == SWITCH) {
        ((void (*)(void *, bool)) function)(config, switch_of(setting->name, value));
    } else if (setting->kind == NUMBER) {
        ((void (*)(void *, uint64_t)) function)(config, number_of(setting->name, value, ""));
    } else {
        ((void (*)(void *, uint8_t)) function)(config, choice_of(setting, value));
    }
}

static void set_stack(void *config, size_t bytes)
{
    API(wasmtime_config_max_wasm_stack_set, void, void *, size_t)(config, bytes);
    /* Nothing here is asynchronous, but some releases demand that this stack is the larger one. */
    if (dlsym(library, "wasmtime_config_async_stack_size_set") != NULL) {
        API(wasmtime_config_async_stack_size_set, void, void *, size_t)(config, 2 * bytes);
    }
}

static void apply_wasm(struct engine_settings *settings, const char *name, const char *value)
{
    if (is(name, "max-wasm-stack")) {
        set_stack(settings->config, number_of(name, value, ""));
    } else if (is(name, "fuel")) {
        settings->fuel = number_of(name, value, "");
        settings->has_fuel = true;
    } else if (is(name, "epoch-interruption")) {
        settings->has_epochs = switch_of(name, value);
    } else if (is(name, "timeout")) {
        settings->timeout_seconds = (unsigned) number_of(name, value, "s");
        settings->has_epochs = true;
    } else {
        /* The function for a proposal is named after it. */
        ((void (*)(void *, bool)) setter("wasm_", name))(settings->config, switch_of(name, value));
    }
}

static void apply_one(struct engine_settings *settings, char group, char *name, const char *value)
{
    static const char cranelift[] = "cranelift-";
    for (size_t i = 0; i < sizeof PLAIN_SETTINGS / sizeof *PLAIN_SETTINGS; i++) {
        if (PLAIN_SETTINGS[i].group == group && is(name, PLAIN_SETTINGS[i].name)) {
            apply_plain(settings->config, &PLAIN_SETTINGS[i], value);
            return;
        }
    }
    if (group == 'W') {
        apply_wasm(settings, name, value);
    } else if (group == 'C' && strncmp(name, cranelift, strlen(cranelift)) == 0) {
        dashes_to_underscores(name);
        API(wasmtime_config_cranelift_flag_set, void, void *, const char *, const char *)(
            settings->config, name + strlen(cranelift), value == NULL ? "true" : value);
    } else if (!(group == 'C' && is(name, "cache") && !switch_of(name, value))) {
        fail(STATUS_USAGE,
             "Error: Wasmtime's library has no setting -%c %s; its command line may. Get that with --sources archives, "
             "or with `cargo install wasmtime-cli` and --runtime wasmtime=PATH",
             group, name);
    }
}

/* Applies a list `NAME[=VALUE],...` of the group `W`, `O` or `C`. */
static void apply_settings(struct engine_settings *settings, char group, const char *list)
{
    char *copy = strcpy(allocate(strlen(list) + 1), list);
    for (char *name = strtok(copy, ","); name != NULL; name = strtok(NULL, ",")) {
        char *value = strchr(name, '=');
        if (value != NULL) {
            *value++ = '\0';
        }
        apply_one(settings, group, name, value);
    }
    free(copy);
}

static void *new_engine(const struct engine_settings *settings)
{
    API(wasmtime_config_consume_fuel_set, void, void *, bool)(settings->config, settings->has_fuel);
    API(wasmtime_config_epoch_interruption_set, void, void *, bool)(settings->config, settings->has_epochs);
    return API(wasm_engine_new_with_config, void *, void *)(settings->config);
}

static void apply_to_store(const struct engine_settings *settings, void *context)
{
    if (settings->has_fuel) {
        check(API(wasmtime_context_set_fuel, void *, void *, uint64_t)(context, settings->fuel));
    }
    /* The epoch never advances, so the code makes its checks, and a signal ends a guest that takes too long. */
    if (settings->has_epochs) {
        API(wasmtime_context_set_epoch_deadline, void, void *, uint64_t)(context, 1);
        alarm(settings->timeout_seconds);
    }
}
