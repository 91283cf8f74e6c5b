/* What the wrappers of a C test and of a C++ test share. It comes before the test, WG_SOURCE. */

#ifdef __cplusplus
extern "C" {
#endif

/* A test may define this. It runs once in each process, before the test and untimed, and returns 0 on success.
 * The table of tests has a weak definition that does nothing, since macOS links no symbol that is left undefined. */
#define wg_prepare WG_PRIVATE(prepare)
int wg_prepare(void);

int WG_PRIVATE(entry)(void);

int WG_PRIVATE(ready)(void)
{
    static int is_due = 1, result;
    if (is_due) {
        result = wg_prepare();
    }
    is_due = 0;
    return result;
}

#ifdef __cplusplus
}
#endif
