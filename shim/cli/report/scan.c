#include "shim/cli/report/scan.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK = 64 << 10
};

static void note(struct scan *scan, struct skipped_lines *skipped, uint64_t count)
{
    if (!skipped->count)
        skipped->line = scan->lines;
    skipped->count += count;
}

/* Moves to the next place where `word` stands. */
static bool seek(struct span *bytes, const char *word)
{
    const uint8_t *at = memmem(bytes->data, bytes->size, word, strlen(word));
    if (at)
        *bytes = span_after(*bytes, (size_t)(at - bytes->data));
    return at;
}

static bool holds(struct span bytes, const char *word)
{
    return seek(&bytes, word);
}

static bool is_text_record(struct span line)
{
    static const char *const always[] = {"start:", "summary:", "summary so far:", "again:"};
    if (!seek(&line, "cuvet: "))
        return false;
    line = span_after(line, strlen("cuvet: "));
    if (span_starts(line, "\033[") && seek(&line, "m"))
        line = span_after(line, 1);
    for (size_t i = 0; i < COUNT_OF(always); i++) {
        if (span_starts(line, always[i]))
            return true;
    }
    /* cuvet's other messages go to stderr in any format, and name no [rule]. */
    return (span_starts(line, "error:") || span_starts(line, "warning:") ||
            span_starts(line, "note:")) &&
           holds(line, " [");
}

static bool scan_line(struct scan *scan, struct span line, struct error *error)
{
    if (!holds(line, "\"schema\"")) {
        note(scan, &scan->as_text, is_text_record(line));
        return true;
    }
    struct json_line json = {.rest = line};
    struct log_record record;
    enum decode_outcome outcome;
    while ((outcome = decode_next(scan->decoder, &json, &record)) != DECODE_END) {
        if (outcome == DECODE_NO_MEMORY)
            return error_set(error, "out of memory");
        note(scan, &scan->newer, outcome == DECODE_NEWER);
        if (outcome == DECODE_RECORD) {
            scan->records++;
            if (!scan->take(scan->context, &record, error))
                return false;
        }
    }
    note(scan, &scan->broken, json.broken);
    return true;
}

static bool end_line(struct scan *scan, struct error *error)
{
    scan->lines++;
    if (scan->partial.failed)
        return error_set(error, "out of memory");
    bool ok = true;
    if (scan->overflowed)
        note(scan, &scan->too_long, 1);
    else
        ok = scan_line(scan, text_span(&scan->partial), error);
    text_clear(&scan->partial);
    scan->overflowed = false;
    return ok;
}

bool scan_feed(struct scan *scan, struct span bytes, struct error *error)
{
    while (bytes.size) {
        const uint8_t *end = memchr(bytes.data, '\n', bytes.size);
        const size_t length = end ? (size_t)(end - bytes.data) : bytes.size;
        scan->overflowed |= length > LOG_MAX_LINE_BYTES - scan->partial.size;
        if (!scan->overflowed)
            text_append(&scan->partial, bytes.data, length);
        if (end && !end_line(scan, error))
            return false;
        bytes = span_after(bytes, length + (end != NULL));
    }
    return true;
}

bool scan_finish(struct scan *scan, struct error *error)
{
    return (!scan->partial.size && !scan->partial.failed && !scan->overflowed) ||
           end_line(scan, error);
}

static bool unpacking_failed(struct archive *archive, struct error *error)
{
    const int code = archive_errno(archive);
    const char *why = code > 0 && code != EILSEQ ? strerror(code) : archive_error_string(archive);
    return error_set(error, "%s", why ? why : "it is cut off or damaged");
}

static bool scan_archive(struct scan *scan, struct archive *archive, int fd, struct error *error)
{
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);
    struct archive_entry *entry;
    int status = archive_read_open_fd(archive, fd, BLOCK);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(archive, &entry);
    while (status == ARCHIVE_OK) {
        const void *block;
        size_t size;
        la_int64_t offset;
        status = archive_read_data_block(archive, &block, &size, &offset);
        if (status == ARCHIVE_OK && !scan_feed(scan, span_of(block, size), error))
            return false;
    }
    return scan_finish(scan, error) && (status == ARCHIVE_EOF || unpacking_failed(archive, error));
}

/* 0 for a pipe. */
static off_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

bool scan_file(struct scan *scan, const char *path, struct error *error)
{
    const bool is_stdin = !strcmp(path, "-");
    const int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, "%s", strerror(errno));
    struct archive *archive = archive_read_new();
    const off_t size = size_of(fd);
    bool ok = archive ? scan_archive(scan, archive, fd, error) : error_set(error, "out of memory");
    /* A log may grow meanwhile. */
    if (size_of(fd) < size)
        ok = error_set(error, "it shrank while it was being read");
    archive_read_free(archive);
    if (!is_stdin)
        close(fd);
    return ok;
}

void scan_close(struct scan *scan)
{
    text_close(&scan->partial);
}
