/* What the driver's files share. */
#ifndef WG_DRIVER_H
#define WG_DRIVER_H

#define WG_DRIVER
#include "wasmgauge.h"

struct wg_test {
    const char *name;
    int (*run)(void);
};

/* Both lists end with a null name. The build writes the first from the suite's manifest. */
extern const struct wg_test wg_tests[];
extern const struct wg_test wg_calibrations[];

/* Between these two calls, what a test prints is sent to the host. Otherwise it is dropped unformatted. */
void wg_capture_begin(void);
void wg_capture_end(void);

/* Sends one line of the protocol. */
void wg_reply(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
