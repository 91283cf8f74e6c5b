/* The calls that name a file. No path, and no symbolic link, leads out of the folder that the guest was given. */
#include "wasi.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FOLLOW = 1, CREATE = 1, DIRECTORY = 2, EXCLUSIVE = 4, TRUNCATE = 8, APPEND = 1, MAY_READ = 1 << 1, MAY_WRITE = 1 << 6 };

bool preopen(const char *host, const char *guest)
{
    char *root = realpath(host, NULL);
    int fd = root == NULL ? -1 : open(root, O_RDONLY | O_DIRECTORY);
    return fd >= 0 && add_descriptor((struct descriptor){true, fd, strdup(root), root, guest}) >= 0;
}

static bool is_inside(const char *path, const char *root)
{
    size_t length = strlen(root);
    return length == 1 || (strncmp(path, root, length) == 0 && (path[length] == '/' || path[length] == '\0'));
}

/* Writes the host's path into `real`. Only its last part can still be a link, which callers must not follow. */
static uint32_t resolve(uint32_t fd, bool follow, uint32_t address, uint32_t length, char real[PATH_MAX])
{
    const struct descriptor *folder = descriptor(fd);
    if (folder == NULL || folder->path == NULL) {
        return folder == NULL ? WASI_BADF : WASI_NOTDIR;
    }
    const char *name = guest_bytes(address, length);
    char joined[PATH_MAX];
    if (length == 0 || length >= PATH_MAX || memchr(name, '\0', length) != NULL ||
        snprintf(joined, PATH_MAX, "%s/%.*s", folder->path, (int) length, name) >= PATH_MAX) {
        return WASI_INVAL;
    }
    if (name[0] == '/') {
        return WASI_NOTCAPABLE;
    }
    size_t end = strlen(joined);
    for (; end > 1 && joined[end - 1] == '/'; follow = true) {
        joined[--end] = '\0';
    }
    char *last = strrchr(joined, '/') + 1;
    if (!(follow || strcmp(last, "..") == 0) || realpath(joined, real) == NULL) {
        char parent[PATH_MAX];
        last[-1] = '\0';
        if (realpath(joined[0] == '\0' ? "/" : joined, parent) == NULL) {
            return outcome(-1);
        }
        if (strcmp(last, "..") == 0 || snprintf(real, PATH_MAX, "%s/%s", parent, last) >= PATH_MAX) {
            return WASI_INVAL;
        }
    }
    return is_inside(real, folder->root) ? WASI_OK : WASI_NOTCAPABLE;
}

CALL(path_open, uint32_t fd, uint32_t lookup, uint32_t address, uint32_t length, uint32_t how, uint64_t rights,
     __attribute__((unused)) uint64_t inherited, uint32_t fd_flags, uint32_t fd_at)
{
    char real[PATH_MAX];
    uint32_t error = resolve(fd, lookup & FOLLOW, address, length, real);
    if (error != WASI_OK) {
        return error;
    }
    int access = !(rights & MAY_WRITE) || how & DIRECTORY ? O_RDONLY : rights & MAY_READ ? O_RDWR : O_WRONLY;
    int flags = (how & CREATE ? O_CREAT : 0) | (how & DIRECTORY ? O_DIRECTORY : 0) | (how & EXCLUSIVE ? O_EXCL : 0) |
                (how & TRUNCATE ? O_TRUNC : 0) | (fd_flags & APPEND ? O_APPEND : 0);
    struct stat status;
    int host = open(real, access | flags | O_NOFOLLOW, 0666);
    if (host < 0 || fstat(host, &status) != 0) {
        return outcome(-1);
    }
    char *path = S_ISDIR(status.st_mode) ? strdup(real) : NULL;
    int opened = add_descriptor((struct descriptor){true, host, path, descriptor(fd)->root, NULL});
    if (opened < 0) {
        close(host);
        free(path);
        return WASI_MFILE;
    }
    store32(fd_at, (uint32_t) opened);
    return WASI_OK;
}

CALL(path_filestat_get, uint32_t fd, uint32_t lookup, uint32_t address, uint32_t length, uint32_t status_at)
{
    char real[PATH_MAX];
    struct stat status = {0};
    uint32_t error = resolve(fd, lookup & FOLLOW, address, length, real);
    error = error != WASI_OK ? error : outcome(lstat(real, &status));
    store_filestat(status_at, &status);
    return error;
}

static uint32_t act(int (*action)(const char *), uint32_t fd, uint32_t address, uint32_t length)
{
    char real[PATH_MAX];
    uint32_t error = resolve(fd, false, address, length, real);
    return error != WASI_OK ? error : outcome(action(real));
}

static int make_folder(const char *path) { return mkdir(path, 0777); }

CALL(path_create_directory, uint32_t fd, uint32_t address, uint32_t length) { return act(make_folder, fd, address, length); }
CALL(path_remove_directory, uint32_t fd, uint32_t address, uint32_t length) { return act(rmdir, fd, address, length); }
CALL(path_unlink_file, uint32_t fd, uint32_t address, uint32_t length) { return act(unlink, fd, address, length); }

CALL(path_rename, uint32_t fd, uint32_t address, uint32_t length, uint32_t new_fd, uint32_t new_address, uint32_t new_length)
{
    char old[PATH_MAX], new[PATH_MAX];
    uint32_t error = resolve(fd, false, address, length, old);
    error = error != WASI_OK ? error : resolve(new_fd, false, new_address, new_length, new);
    return error != WASI_OK ? error : outcome(rename(old, new));
}
