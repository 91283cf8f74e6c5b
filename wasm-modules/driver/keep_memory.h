/* A WebAssembly memory never shrinks, so a warm test gets the same pages in each iteration. The GNU C library would give
 * large blocks back to the system, and native alone would then pay the kernel for fresh pages each time. */
#include <stdlib.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

static inline void keep_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
#endif
}
