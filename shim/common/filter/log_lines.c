#include "shim/common/filter/log_lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "policy/base/words.h"

enum {
    BLOCK = 64 << 10,
    LONGEST_LINE = 32 << 20,
    /* A file may unpack to this many times its size, and this much more. A pipe has no size. */
    MOST_EXPANSION = 200,
    GRACE_BYTES = 1 << 30
};

static bool ends_line(uint8_t byte)
{
    return byte == '\n' || byte == '\r' || !byte;
}

static bool end_line(struct log_lines *lines)
{
    if (lines->line.failed || (lines->line.size && !lines->take(lines->context, lines->line.data)))
        return false;
    text_clear(&lines->line);
    return true;
}

/* False if the reading is to stop. */
static bool feed(struct log_lines *lines, struct span bytes)
{
    for (size_t i = 0; i < bytes.size && lines->size + i < sizeof lines->head; i++)
        lines->head[lines->size + i] = (char)bytes.data[i];
    lines->size += bytes.size;
    for (size_t at = 0; at < bytes.size;) {
        const size_t start = at;
        while (at < bytes.size && !ends_line(bytes.data[at]))
            at++;
        if (lines->line.size < LONGEST_LINE)
            text_append(&lines->line, bytes.data + start, at - start);
        if (at < bytes.size && !end_line(lines))
            return false;
        while (at < bytes.size && ends_line(bytes.data[at]))
            at++;
    }
    return true;
}

static bool finish(struct log_lines *lines, struct error *error)
{
    const bool ok = !lines->line.failed || error_set(error, "out of memory");
    text_close(&lines->line);
    return ok;
}

bool log_lines_of_bytes(struct log_lines *lines, struct span bytes, struct error *error)
{
    if (feed(lines, bytes))
        end_line(lines);
    return finish(lines, error);
}

static bool read_blocks(struct log_lines *lines, gzFile file, uint8_t *block, int64_t file_size,
                        struct error *error)
{
    const uint64_t limit = GRACE_BYTES + (uint64_t)file_size * MOST_EXPANSION;
    for (int got; (got = gzread(file, block, BLOCK)) > 0;) {
        if (!feed(lines, span_of(block, (size_t)got)))
            return true;
        if (lines->size > limit)
            return error_set(error, "it is over %s", words_size(limit).text);
    }
    const int cause = errno;
    int code;
    gzerror(file, &code);
    end_line(lines);
    if (code == Z_ERRNO || code == Z_MEM_ERROR)
        return error_set(error, "%s", strerror(code == Z_ERRNO ? cause : ENOMEM));
    if (code != Z_OK)
        return error_set(error, "its gzip data is cut off or damaged");
    return !gzdirect(file) || lines->size >= (uint64_t)file_size ||
           error_set(error, "it shrank while it was being read");
}

bool log_lines_of_file(struct log_lines *lines, const char *path, struct error *error)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_set(error, "%m");
    struct stat status;
    const int64_t size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    uint8_t *block = malloc(BLOCK);
    gzFile file = block ? gzdopen(fd, "rb") : NULL;
    const bool ok =
        file ? read_blocks(lines, file, block, size, error) : error_set(error, "out of memory");
    if (file)
        gzclose_r(file);
    else
        close(fd);
    free(block);
    return finish(lines, error) && ok;
}

const char *log_value_after(const char *json, const char *quoted_key)
{
    for (const char *at = json; (at = strstr(at, quoted_key));) {
        at += strlen(quoted_key);
        at += strspn(at, " \t");
        if (*at == ':')
            return at + 1 + strspn(at + 1, " \t");
    }
    return NULL;
}

bool log_has_type(const char *line, const char *quoted_type)
{
    for (const char *type = line; (type = log_value_after(type, "\"type\""));) {
        if (words_start(type, quoted_type))
            return true;
    }
    return false;
}
