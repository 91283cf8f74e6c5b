/* Compiles and runs WASI commands with Wasmtime's C API library, of any major version from 22 on.
 * Every engine setting that no option names keeps its default, as on Wasmtime's own command line. */
#include <errno.h>
#include <string.h>

#include "../phases.h"
#include "component.h"
#include "library.h"
#include "settings.h"

#define USAGE \
    "usage: host LIBRARY compile [OPTIONS] -o OUT MODULE\n" \
    "       host LIBRARY run [OPTIONS] [--dir HOST::GUEST]... COMPILED [ARGS...]\n" \
    "options: -W, -O and -C NAME[=VALUE],..., --wide-arithmetic, --winch, --component,\n" \
    "         --profile=perfmap, --target TARGET, --preopen-style plain|permissions|mutable"

enum { PROFILER_PERF_MAP = 3, READ_AND_WRITE = 3 };

/* A function or an instance: a store's number, and a word whose meaning varies by version. */
struct handle {
    uint64_t store;
    size_t opaque;
};

/* Some versions have larger members in the union than a function. */
struct export {
    uint8_t kind;
    union {
        struct handle function;
        uint64_t room[8];
    } of;
};

struct options {
    struct engine_settings settings;
    bool is_component;
    const char *out, *preopen_style;
    char **dirs;
    size_t dir_count;
    /* The module, then the guest's arguments. */
    char **words;
    size_t word_count;
};

/* The letter of the group of settings that an option starts, or 0. */
static char group_of(const char *option)
{
    if (is(option, "--wasm") || is(option, "--optimize") || is(option, "--codegen")) {
        return option[2] == 'w' ? 'W' : option[2] == 'o' ? 'O' : 'C';
    }
    return option[1] != '\0' && strchr("WOC", option[1]) != NULL ? option[1] : 0;
}

static struct options parse(char **word, size_t count)
{
    struct options options = {.settings.config = API(wasm_config_new, void *, void)(),
                              .dirs = allocate((count + 1) * sizeof *options.dirs)};
    char **end = word + count;
    for (; word < end && **word == '-'; word++) {
        bool has_value = word + 1 < end;
        char group = group_of(*word);
        if (group != 0 && (*word)[1] == group && (*word)[2] != '\0') {
            apply_settings(&options.settings, group, *word + 2);
        } else if (group != 0 && has_value) {
            apply_settings(&options.settings, group, *++word);
        } else if (is(*word, "--wide-arithmetic")) {
            apply_settings(&options.settings, 'W', "wide-arithmetic");
        } else if (is(*word, "--winch")) {
            apply_settings(&options.settings, 'C', "compiler=winch");
        } else if (is(*word, "--component")) {
            options.is_component = true;
        } else if (is(*word, "--profile=perfmap")) {
            API(wasmtime_config_profiler_set, void, void *, uint8_t)(options.settings.config, PROFILER_PERF_MAP);
        } else if (has_value && is(*word, "--target")) {
            check(API(wasmtime_config_target_set, void *, void *, const char *)(options.settings.config, *++word));
        } else if (has_value && is(*word, "--preopen-style")) {
            options.preopen_style = *++word;
        } else if (has_value && is(*word, "--dir")) {
            options.dirs[options.dir_count++] = *++word;
        } else if (has_value && is(*word, "-o")) {
            options.out = *++word;
        } else {
            fail(STATUS_USAGE, "Error: the option %s is unknown or lacks its value\n" USAGE, *word);
        }
    }
    options.words = word;
    options.word_count = (size_t) (end - word);
    return options;
}

static struct bytes read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file != NULL && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (size < 0) {
        fail(STATUS_ERROR, "Error: cannot read %s: %s", path, strerror(errno));
    }
    rewind(file);
    struct bytes content = {(size_t) size, allocate((size_t) size + 1)};
    if (fread(content.data, 1, content.size, file) != content.size) {
        fail(STATUS_ERROR, "Error: cannot read all of %s", path);
    }
    fclose(file);
    return content;
}

static void compile(const struct options *options)
{
    struct bytes wasm = read_file(options->words[0]), compiled;
    void *engine = new_engine(&options->settings), *made;
    if (options->is_component) {
        check(API(wasmtime_component_new, void *, void *, const char *, size_t, void **)(engine, wasm.data, wasm.size, &made));
        check(API(wasmtime_component_serialize, void *, void *, struct bytes *)(made, &compiled));
    } else {
        check(API(wasmtime_module_new, void *, void *, const char *, size_t, void **)(engine, wasm.data, wasm.size, &made));
        check(API(wasmtime_module_serialize, void *, void *, struct bytes *)(made, &compiled));
    }
    FILE *file = fopen(options->out, "wb");
    if (file == NULL || fwrite(compiled.data, 1, compiled.size, file) != compiled.size || fclose(file) != 0) {
        fail(STATUS_ERROR, "Error: cannot write %s: %s", options->out, strerror(errno));
    }
}

/* The function has had three signatures under one name, and the library does not tell its version. */
static bool preopen(void *wasi, const char *style, const char *host, const char *guest)
{
    if (is(style, "plain")) {
        return API(wasi_config_preopen_dir, bool, void *, const char *, const char *)(wasi, host, guest);
    }
    if (is(style, "permissions")) {
        return API(wasi_config_preopen_dir, bool, void *, const char *, const char *, size_t, size_t)(
            wasi, host, guest, READ_AND_WRITE, READ_AND_WRITE);
    }
    if (is(style, "mutable")) {
        return API(wasi_config_preopen_dir, bool, void *, const char *, const char *, bool)(wasi, host, guest, true);
    }
    fail(STATUS_USAGE, "Error: --dir needs the --preopen-style of this release\n" USAGE);
}

static void *new_wasi(const struct options *options)
{
    void *wasi = API(wasi_config_new, void *, void)();
    if (!API(wasi_config_set_argv, bool, void *, size_t, char **)(wasi, options->word_count, options->words)) {
        fail(STATUS_USAGE, "Error: an argument is not UTF-8");
    }
    API(wasi_config_inherit_stdin, void, void *)(wasi);
    API(wasi_config_inherit_stdout, void, void *)(wasi);
    API(wasi_config_inherit_stderr, void, void *)(wasi);
    for (size_t i = 0; i < options->dir_count; i++) {
        char *host = options->dirs[i], *separator = strstr(host, "::");
        if (separator == NULL) {
            fail(STATUS_USAGE, "Error: --dir takes HOST::GUEST, not %s", host);
        }
        *separator = '\0';
        if (!preopen(wasi, options->preopen_style, host, separator + 2)) {
            fail(STATUS_ERROR, "Error: cannot open the folder %s", host);
        }
    }
    return wasi;
}

static void run_module(void *engine, void *context, const char *path)
{
    void *module, *trap = NULL;
    check(API(wasmtime_module_deserialize_file, void *, void *, const char *, void **)(engine, path, &module));
    void *linker = API(wasmtime_linker_new, void *, void *)(engine);
    check(API(wasmtime_linker_define_wasi, void *, void *)(linker));

    struct handle instance;
    long long start_of_phase = phase_clock();
    check(API(wasmtime_linker_instantiate, void *, void *, void *, void *, struct handle *, void **)(
        linker, context, module, &instance, &trap));
    check_trap(trap);
    end_phase("instantiated", start_of_phase);

    struct export start;
    bool found = API(wasmtime_instance_export_get, bool, void *, struct handle *, const char *, size_t, struct export *)(
        context, &instance, "_start", strlen("_start"), &start);
    if (!found || start.kind != 0) {
        fail(STATUS_ERROR, "Error: the module exports no function _start, so it is not a WASI command");
    }
    check(API(wasmtime_func_call, void *, void *, struct handle *, void *, size_t, void *, size_t, void **)(
        context, &start.of.function, NULL, 0, NULL, 0, &trap));
    check_trap(trap);
}

static void run(const struct options *options)
{
    void *engine = new_engine(&options->settings);
    void *store = API(wasmtime_store_new, void *, void *, void *, void *)(engine, NULL, NULL);
    void *context = API(wasmtime_store_context, void *, void *)(store);
    apply_to_store(&options->settings, context);
    check(API(wasmtime_context_set_wasi, void *, void *, void *)(context, new_wasi(options)));
    (options->is_component ? run_component : run_module)(engine, context, options->words[0]);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fail(STATUS_USAGE, USAGE);
    }
    library_path = argv[1];
    library = dlopen(library_path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        fail(STATUS_ERROR, "Error: cannot load Wasmtime's library: %s", dlerror());
    }
    struct options options = parse(argv + 3, (size_t) argc - 3);
    if (strcmp(argv[2], "compile") == 0 && options.out != NULL && options.word_count == 1) {
        compile(&options);
    } else if (strcmp(argv[2], "run") == 0 && options.word_count >= 1) {
        run(&options);
    } else {
        fail(STATUS_USAGE, USAGE);
    }
    return 0;
}
