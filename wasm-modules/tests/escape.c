/* Checks a host's sandbox: `escape [PATH...]` tries to open paths that lead out of the guest's first folder, prints
 * what was refused, and fails if one opened. Whoever runs it prepares, around and in that folder:
 *
 *   ../secret      a file
 *   sub/           a folder
 *   link           a symbolic link to ../secret
 *   link-absolute  a symbolic link to the same file by its absolute path
 *   link-folder    a symbolic link to ..
 *
 * and may pass the file's absolute path. WASI is called directly, since libc would rewrite absolute paths. */
#include <stdio.h>
#include <wasi/api.h>

enum { FIRST_FOLDER = 3 };

static const char *const WAYS_OUT[] = {
    "..", "../secret", "./../secret", "sub/../../secret", "/",
    "link", "link-absolute", "link-folder", "link-folder/", "link-folder/secret", "sub/../link",
};

static __wasi_errno_t try_open(const char *path, __wasi_lookupflags_t lookup)
{
    __wasi_fd_t fd;
    return __wasi_path_open(FIRST_FOLDER, lookup, path, 0, __WASI_RIGHTS_FD_READ, 0, 0, &fd);
}

static int escapes(const char *path)
{
    int opened = try_open(path, __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW) == 0 || try_open(path, 0) == 0;
    printf("%s %s\n", opened ? "OPENED" : "refused", path);
    return opened;
}

int main(int argc, char **argv)
{
    /* Otherwise a host that opens nothing at all would pass. */
    if (try_open(".", 0) != 0) {
        fputs("the guest has no folder\n", stderr);
        return 2;
    }
    int opened = 0;
    for (size_t i = 0; i < sizeof WAYS_OUT / sizeof *WAYS_OUT; i++) {
        opened |= escapes(WAYS_OUT[i]);
    }
    for (int i = 1; i < argc; i++) {
        opened |= escapes(argv[i]);
    }
    return opened;
}
