/* What the driver's files share. */
#ifndef WG_DRIVER_H
#define WG_DRIVER_H

#define WG_DRIVER
#include "wasmgauge.h"

struct wg_test {
    const char *name;
    int (*run)(void);
    /* Runs the test's own set-up, the first time only. Null if there can be none. */
    int (*get_ready)(void);
};

struct wg_file {
    const char *name;
    const unsigned char *bytes;
    size_t length;
};

/* Declares the functions of the test with this number, and gives it a `wg_prepare` in case it defines none. */
#define WG_DECLARE_TEST(number) \
    int wg_entry##number(void), wg_ready##number(void); \
    __attribute__((weak)) int wg_prepare##number(void) { return 0; }

/* Each list ends with a null name. The build writes the first two from the suite's definition. */
extern const struct wg_test wg_tests[];
extern const struct wg_file wg_files[];
extern const struct wg_test wg_calibrations[];

/* Between these two calls, what is printed goes to the host if `capture_output`, and is otherwise dropped unformatted. */
void wg_test_begin(int capture_output);
void wg_test_end(void);

/* Keeps standard input for the driver. Returns 0 on success. */
int wg_take_input(void);

/* Reads one line of the protocol, without its line break. Returns 0 at the end of the input. */
int wg_read_command(char *line, size_t room);

/* Sends one line of the protocol. */
void wg_reply(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
