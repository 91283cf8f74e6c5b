/* What the native guest shares with the calls that wasmgauge writes for each run. */
#include <stddef.h>
#include <stdint.h>

/* An @FILE. */
struct input {
    size_t length;
    /* The guest's own copy, and its checksum. */
    void *bytes;
    uint32_t sum;
};

/* Whether each call of a test needs its files' bytes anew. That is `UNKNOWN` until its first call has shown it. */
enum stepping { IN_ONE_BATCH, UNKNOWN, STEPWISE };

struct test {
    void (*call)(void);
    void (*show)(void);
    /* These two come before and after a call that needs its files' bytes anew. */
    void (*supply)(void);
    void (*release)(void);
    /* Only asked while the stepping is unknown. */
    int (*has_changed_input)(void);
    enum stepping stepping;
};

/* Written for each run. The first test is `.empty`. */
extern const char library_path[];
extern struct test tests[];
extern const size_t test_count;
void set_up(void);

void nothing(void);
/* The library's function of this name. */
void *symbol(const char *name);
/* Takes the next bytes of standard input. */
void load_input(struct input *input);
/* Copies the file into the room that the library's allocator gave. */
void put_input(const struct input *input, void *room);
int has_changed(const struct input *input, const void *room);

/* These print what wasm-modules/injected/driver.wat prints. */
void show(int64_t number);
void show_float(double number);
void show_input_if_changed(const struct input *input, const void *room);
