/* The table of open files, and the calls on one of them. */
#include "wasi.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MAX_DESCRIPTORS = 1024, MAX_VECTORS = 64, FDSTAT_BYTES = 24, DIRENT_BYTES = 24 };
enum { TYPE_UNKNOWN = 0, TYPE_CHARACTER = 2, TYPE_DIRECTORY = 3, TYPE_FILE = 4, TYPE_LINK = 7 };
static const uint64_t ALL_RIGHTS = (1 << 30) - 1;

static struct descriptor table[MAX_DESCRIPTORS] = {{.open = true, .host = 0}, {.open = true, .host = 1}, {.open = true, .host = 2}};

struct descriptor *descriptor(uint32_t fd) { return fd < MAX_DESCRIPTORS && table[fd].open ? &table[fd] : NULL; }

/* A call on -1 fails with EBADF, which is the right answer for a closed descriptor. */
static int host(uint32_t fd) { return descriptor(fd) == NULL ? -1 : table[fd].host; }

int add_descriptor(struct descriptor entry)
{
    for (int fd = 3; fd < MAX_DESCRIPTORS; fd++) {
        if (!table[fd].open) {
            table[fd] = entry;
            return fd;
        }
    }
    return -1;
}

static uint8_t file_type(mode_t mode)
{
    return S_ISREG(mode) ? TYPE_FILE : S_ISDIR(mode) ? TYPE_DIRECTORY : S_ISLNK(mode) ? TYPE_LINK : S_ISCHR(mode) ? TYPE_CHARACTER : TYPE_UNKNOWN;
}

void store_filestat(uint32_t address, const struct stat *status)
{
    const uint64_t second = 1000000000;
    uint64_t fields[] = {
        (uint64_t) status->st_dev, status->st_ino, file_type(status->st_mode), status->st_nlink, (uint64_t) status->st_size,
        (uint64_t) status->st_atime * second, (uint64_t) status->st_mtime * second, (uint64_t) status->st_ctime * second,
    };
    memcpy(guest_bytes(address, sizeof fields), fields, sizeof fields);
}

/* Reads or writes, at `offset` unless that is negative. Fewer bytes than asked for is a valid answer. */
static uint32_t transfer(bool writes, uint32_t fd, uint32_t list, uint32_t count, int64_t offset, uint32_t done_at)
{
    struct iovec vectors[MAX_VECTORS];
    int used = count < MAX_VECTORS ? (int) count : MAX_VECTORS;
    for (int i = 0; i < used; i++) {
        uint64_t entry = list + 8 * (uint64_t) i;
        vectors[i] = (struct iovec){guest_bytes(load32(entry), load32(entry + 4)), load32(entry + 4)};
    }
    ssize_t done = offset < 0 ? (writes ? writev : readv)(host(fd), vectors, used) : (writes ? pwritev : preadv)(host(fd), vectors, used, offset);
    store32(done_at, done < 0 ? 0 : (uint32_t) done);
    return outcome(done);
}

CALL(fd_read, uint32_t fd, uint32_t list, uint32_t count, uint32_t done_at) { return transfer(false, fd, list, count, -1, done_at); }
CALL(fd_write, uint32_t fd, uint32_t list, uint32_t count, uint32_t done_at) { return transfer(true, fd, list, count, -1, done_at); }

CALL(fd_pread, uint32_t fd, uint32_t list, uint32_t count, uint64_t offset, uint32_t done_at)
{
    return offset > INT64_MAX ? WASI_INVAL : transfer(false, fd, list, count, (int64_t) offset, done_at);
}

CALL(fd_pwrite, uint32_t fd, uint32_t list, uint32_t count, uint64_t offset, uint32_t done_at)
{
    return offset > INT64_MAX ? WASI_INVAL : transfer(true, fd, list, count, (int64_t) offset, done_at);
}

CALL(fd_seek, uint32_t fd, uint64_t offset, uint32_t whence, uint32_t position_at)
{
    static const int origins[] = {SEEK_SET, SEEK_CUR, SEEK_END};
    if (whence > 2) {
        return WASI_INVAL;
    }
    off_t position = lseek(host(fd), (off_t) offset, origins[whence]);
    store64(position_at, (uint64_t) position);
    return outcome(position);
}

CALL(fd_tell, uint32_t fd, uint32_t position_at) { return IMPORT(fd_seek)(wasi, fd, 0, 1, position_at); }

CALL(fd_close, uint32_t fd)
{
    uint32_t error = outcome(close(host(fd)));
    if (descriptor(fd) != NULL) {
        free(table[fd].path);
        table[fd].open = false;
    }
    return error;
}

CALL(fd_filestat_get, uint32_t fd, uint32_t address)
{
    struct stat status = {0};
    uint32_t error = outcome(fstat(host(fd), &status));
    store_filestat(address, &status);
    return error;
}

CALL(fd_fdstat_get, uint32_t fd, uint32_t address)
{
    struct stat status;
    if (fstat(host(fd), &status) != 0) {
        return outcome(-1);
    }
    uint64_t appends = (fcntl(host(fd), F_GETFL) & O_APPEND) != 0;
    uint64_t fields[] = {file_type(status.st_mode) | appends << 16, ALL_RIGHTS, ALL_RIGHTS};
    memcpy(guest_bytes(address, FDSTAT_BYTES), fields, FDSTAT_BYTES);
    return WASI_OK;
}

static const char *guest_name(uint32_t fd) { return descriptor(fd) == NULL ? NULL : table[fd].guest_name; }

CALL(fd_prestat_get, uint32_t fd, uint32_t address)
{
    if (guest_name(fd) == NULL) {
        return WASI_BADF;
    }
    store64(address, (uint64_t) strlen(guest_name(fd)) << 32);
    return WASI_OK;
}

CALL(fd_prestat_dir_name, uint32_t fd, uint32_t address, uint32_t length)
{
    if (guest_name(fd) == NULL) {
        return WASI_BADF;
    }
    strncpy(guest_bytes(address, length), guest_name(fd), length);
    return WASI_OK;
}

/* A cookie is the number of entries to skip. An entry that does not fit is cut, which tells the guest to ask again. */
CALL(fd_readdir, uint32_t fd, uint32_t address, uint32_t length, uint64_t cookie, uint32_t used_at)
{
    if (descriptor(fd) == NULL || table[fd].path == NULL) {
        return descriptor(fd) == NULL ? WASI_BADF : WASI_NOTDIR;
    }
    char *out = guest_bytes(address, length);
    DIR *folder = opendir(table[fd].path);
    if (folder == NULL) {
        return outcome(-1);
    }
    size_t used = 0;
    const struct dirent *entry;
    for (uint64_t next = 1; used < length && (entry = readdir(folder)) != NULL; next++) {
        if (next > cookie) {
            struct { uint64_t next, inode; uint32_t name_length, type; char name[sizeof entry->d_name]; } record = {
                next, entry->d_ino, (uint32_t) strlen(entry->d_name), file_type(DTTOIF(entry->d_type)), {0}};
            memcpy(record.name, entry->d_name, record.name_length);
            size_t whole = DIRENT_BYTES + record.name_length, fitting = whole < length - used ? whole : length - used;
            memcpy(out + used, &record, fitting);
            used += fitting;
        }
    }
    closedir(folder);
    store32(used_at, (uint32_t) used);
    return WASI_OK;
}
