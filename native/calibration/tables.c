/* With these tables, the driver is a native guest that has only its calibration loops. */
#include "driver.h"

const struct wg_test wg_tests[] = {{NULL, NULL, NULL}};
const struct wg_file wg_files[] = {{NULL, NULL, 0}};
