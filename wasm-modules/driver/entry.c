/* Wraps one test, WG_SOURCE, so that its main becomes the function wg_entry<WG_TEST> of a shared module. */
#define main WG_PRIVATE(main)
#include WG_SOURCE

int WG_PRIVATE(entry)(void)
{
    /* WebAssembly traps on a call with the wrong signature, so each form of main gets its own call. */
    char wg_name[] = "test", *wg_arguments[] = {wg_name, NULL};
    void (*wg_main)(void) = (void (*)(void)) main;
    return _Generic(&main,
        int (*)(void): ((int (*)(void)) wg_main)(),
        default: ((int (*)(int, char **)) wg_main)(1, wg_arguments));
}
