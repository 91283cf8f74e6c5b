#include <stdint.h>

/* The next number of a fixed sequence. rand() differs between C libraries, and so would the work. */
uint32_t next_number(uint32_t *state);
