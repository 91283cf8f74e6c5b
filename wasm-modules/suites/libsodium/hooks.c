/* Makes every iteration of a libsodium test do the same work, natively and on WebAssembly. */
#include "prelude.h"

int _crypto_ipcrypt_pick_best_implementation(void);
void wg_refuse_small_order_keys(void);

static unsigned char nothing[1];
unsigned char *guard_page = nothing + 1;

/* Tests draw their sizes at random, and the native generator makes system calls.
 * This one is a Weyl sequence with a multiply-and-shift mix: cheap, so that libsodium is what gets timed. */
static uint64_t state;

static uint64_t next(void)
{
    uint64_t value = state += 0x9e3779b97f4a7c15u;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9u;
    value = (value ^ value >> 27) * 0x94d049bb133111ebu;
    return value ^ value >> 31;
}

static const char *seeded_name(void) { return "seeded"; }
static uint32_t seeded_random(void) { return (uint32_t) (next() >> 32); }

static void seeded_buf(void *const buffer, const size_t size)
{
    unsigned char *bytes = buffer;
    size_t done = 0;
    for (; done + sizeof(uint64_t) <= size; done += sizeof(uint64_t)) {
        uint64_t value = next();
        memcpy(bytes + done, &value, sizeof value);
    }
    for (; done < size; done++) {
        bytes[done] = (unsigned char) next();
    }
}

static const randombytes_implementation seeded = {
    .implementation_name = seeded_name, .random = seeded_random, .buf = seeded_buf};

int wg_rand(void) { return (int) (next() >> 33); }

void *wg_sodium_allocarray(size_t count, size_t size)
{
    if (count != 0 && size >= SIZE_MAX / count) {
        return NULL;
    }
    void *block = malloc(count * size == 0 ? 1 : count * size);
    /* Some expected outputs contain the bytes that libsodium fills new blocks with. */
    return block == NULL ? NULL : memset(block, 0xdb, count * size);
}

int wg_setup(void)
{
    if (sodium_init() != 0) {
        return 1;
    }
    wg_refuse_small_order_keys();
    /* 1.0.22-stable's sodium_init leaves this out, and native ipcrypt would run without the AES instructions. */
    return _crypto_ipcrypt_pick_best_implementation();
}

/* Installed anew each time, because the randombytes test replaces the generator. */
void wg_reset(void)
{
    state = 0;
    randombytes_set_implementation(&seeded);
}
