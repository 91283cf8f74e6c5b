/* Makes native X25519 refuse a public key of small order at once, as the portable code in WebAssembly does.
 *
 * Several tests try such keys. libsodium's assembly for x86-64 refuses them only after the whole multiplication, so
 * native would do far more work than WebAssembly. Every other key still goes to the assembly. */
#include <stdint.h>
#include <string.h>

void wg_refuse_small_order_keys(void);

#if defined __x86_64__ && !defined WG_WITHOUT_ASSEMBLY

typedef int multiplication(unsigned char *product, const unsigned char *scalar, const unsigned char *point);

/* The table through which libsodium calls its assembly. */
extern struct {
    multiplication *multiply;
    void (*multiply_base)(void);
} crypto_scalarmult_curve25519_sandy2x_implementation;

static multiplication *assembly;

/* The coordinates of the points whose order divides 8, each as four words from the lowest up. They are 0, 1, the two of
 * order 8, and p - 1, p and p + 1 for p = 2^255 - 19. */
static const uint64_t small_order[][4] = {
    {0, 0, 0, 0},
    {1, 0, 0, 0},
    {0xaeb8413b7c7aebe0u, 0x6ac49ff1fae35616u, 0xfdb1329ceb8d09dau, 0x00b8495f16056286u},
    {0x248c50a3bc959c5fu, 0x5bef839c55b1d0b1u, 0x868e1c58c45c4404u, 0x57119fd0dd4e22d8u},
    {UINT64_MAX - 19, UINT64_MAX, UINT64_MAX, INT64_MAX},
    {UINT64_MAX - 18, UINT64_MAX, UINT64_MAX, INT64_MAX},
    {UINT64_MAX - 17, UINT64_MAX, UINT64_MAX, INT64_MAX},
};

static int multiply_unless_small(unsigned char *product, const unsigned char *scalar, const unsigned char *point)
{
    uint64_t words[4];
    memcpy(words, point, sizeof words);
    /* X25519 ignores the highest bit. */
    words[3] &= INT64_MAX;
    for (size_t i = 0; i < sizeof small_order / sizeof small_order[0]; i++) {
        if (memcmp(words, small_order[i], sizeof words) == 0) {
            return -1;
        }
    }
    return assembly(product, scalar, point);
}

void wg_refuse_small_order_keys(void)
{
    assembly = crypto_scalarmult_curve25519_sandy2x_implementation.multiply;
    crypto_scalarmult_curve25519_sandy2x_implementation.multiply = multiply_unless_small;
}

#else

/* Everywhere else, libsodium has only the portable code. */
void wg_refuse_small_order_keys(void) {}

#endif
