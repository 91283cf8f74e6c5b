/* A program that uses files as ordinary ones do: `files INPUT [OUTPUT]` prints checksums of INPUT, of standard input
 * and of the names beside INPUT, and writes the first two to OUTPUT. */
#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const uint32_t EMPTY = 2166136261u;

static void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static uint32_t hash(uint32_t sum, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        sum = (sum ^ (unsigned char) bytes[i]) * 16777619u;
    }
    return sum;
}

static uint32_t digest(const char *label, FILE *stream)
{
    char block[3000];
    uint32_t sum = EMPTY;
    size_t total = 0;
    for (size_t length; (length = fread(block, 1, sizeof block, stream)) > 0; total += length) {
        sum = hash(sum, block, length);
    }
    require(!ferror(stream), label);
    printf("%s: %zu bytes, %08x\n", label, total, sum);
    return sum;
}

/* The sum does not depend on the order of the entries, and leaves out OUTPUT, so that a second run prints the same. */
static void list(const char *path, const char *output)
{
    const char *slash = strrchr(path, '/'), *output_slash = strrchr(output, '/');
    char *name = slash == NULL ? strdup(".") : strndup(path, (size_t) (slash - path) + 1);
    DIR *folder = name == NULL ? NULL : opendir(name);
    require(folder != NULL, "folder");
    uint32_t sum = 0, count = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (entry->d_name[0] != '.' && strcmp(entry->d_name, output_slash == NULL ? output : output_slash + 1) != 0) {
            sum += hash(EMPTY, entry->d_name, strlen(entry->d_name));
            count++;
        }
    }
    printf("folder: %u entries, %08x\n", count, sum);
    closedir(folder);
    free(name);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("usage: files INPUT [OUTPUT]\n", stderr);
        return 2;
    }
    FILE *input = fopen(argv[1], "rb");
    require(input != NULL, argv[1]);
    uint32_t of_file = digest("file", input);
    struct stat status;
    require(stat(argv[1], &status) == 0 && status.st_size == ftell(input), "size");
    require(fseek(input, -(long) (status.st_size / 2), SEEK_END) == 0, "seek");
    digest("second half", input);
    fclose(input);

    uint32_t of_stdin = digest("stdin", stdin);
    list(argv[1], argc == 3 ? argv[2] : "");

    if (argc == 3) {
        FILE *output = fopen(argv[2], "wb");
        require(output != NULL, argv[2]);
        require(fprintf(output, "%08x %08x\n", of_file, of_stdin) > 0 && fclose(output) == 0, argv[2]);
    }
    return 0;
}
