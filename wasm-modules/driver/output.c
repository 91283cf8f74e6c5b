/* Everything the guest writes: replies to the host, and the sink for what tests print. */
#include "driver.h"

#include <stdlib.h>
#include <unistd.h>

/* A reply is one write below the smallest PIPE_BUF, so a runtime's own logging cannot land inside it. */
enum { REPLY_BYTES = 512, CHUNK_BYTES = 240 };

static int capturing;
static char chunk[2 * CHUNK_BYTES + 1];
static size_t chunk_length;

void wg_reply(const char *format, ...)
{
    /* The first newline ends any line that the runtime left open. */
    char line[REPLY_BYTES] = "\n@wg ";
    size_t length = 5;
    va_list arguments;
    va_start(arguments, format);
    length += (size_t) vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    line[length++] = '\n';
    for (size_t sent = 0; sent < length;) {
        ssize_t written = write(STDOUT_FILENO, line + sent, length - sent);
        if (written <= 0) {
            exit(2);
        }
        sent += (size_t) written;
    }
}

static void send_chunk(void)
{
    if (chunk_length > 0) {
        chunk[chunk_length] = '\0';
        wg_reply("out %s", chunk);
        chunk_length = 0;
    }
}

static void capture(const unsigned char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        chunk[chunk_length++] = "0123456789abcdef"[bytes[i] >> 4];
        chunk[chunk_length++] = "0123456789abcdef"[bytes[i] & 15];
        if (chunk_length == 2 * CHUNK_BYTES) {
            send_chunk();
        }
    }
}

void wg_capture_begin(void) { capturing = 1; }

void wg_capture_end(void)
{
    send_chunk();
    capturing = 0;
}

int wg_vfprintf(FILE *stream, const char *format, va_list arguments)
{
    if (stream != stdout) {
        return vfprintf(stream, format, arguments);
    }
    if (!capturing) {
        return 0;
    }
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *text = length < 0 ? NULL : malloc((size_t) length + 1);
    if (text == NULL) {
        abort();
    }
    vsnprintf(text, (size_t) length + 1, format, arguments);
    capture((const unsigned char *) text, (size_t) length);
    free(text);
    /* The same as when timing, so that a test does the same work either way. */
    return 0;
}

int wg_fprintf(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int result = wg_vfprintf(stream, format, arguments);
    va_end(arguments);
    return result;
}

size_t wg_fwrite(const void *data, size_t size, size_t count, FILE *stream)
{
    if (stream != stdout) {
        return fwrite(data, size, count, stream);
    }
    if (capturing) {
        capture(data, size * count);
    }
    return count;
}
