#include "policy/rules/driver_log.h"

#include <stdlib.h>

#include "policy/base/words.h"

enum {
    MOST_LINES = 3
};

/* "[time][thread][CUDA][E] message". A call's last message is "Returning 1 (NAME) from cuApi". */
struct line {
    struct span thread;
    const char *message, *end;
};

/* Reads the line that ends before `*at`, and moves `*at` to its start. */
static struct line line_before(const char *log, const char **at)
{
    struct line line = {.end = *at - ((*at)[-1] == '\n')};
    const char *newline = memrchr(log, '\n', (size_t)(line.end - log));
    line.message = *at = newline ? newline + 1 : log;
    for (size_t field = 0; *line.message == '['; field++) {
        const char *close = memchr(line.message, ']', (size_t)(line.end - line.message));
        if (!close)
            break;
        if (field == 1)
            line.thread = span_of(line.message, (size_t)(close - line.message));
        line.message = close + 1;
    }
    line.message += strspn(line.message, " ");
    return line;
}

static const char returning[] = "Returning ";

static bool returns_from(struct line line, const char *api, int32_t status)
{
    return words_start(line.message, returning) &&
           strtol(line.message + strlen(returning), NULL, 10) == status &&
           memmem(line.message, (size_t)(line.end - line.message), api, strlen(api));
}

void driver_log_explanation(struct text *out, const char *log, const char *api, int32_t status)
{
    const char *at = log + strlen(log);
    struct line last = {0};
    while (at > log && !(last.message && returns_from(last, api, status)))
        last = line_before(log, &at);

    struct line lines[MOST_LINES];
    size_t count = 0;
    while (at > log && count < MOST_LINES) {
        const struct line line = line_before(log, &at);
        if (!line.thread.size || line.thread.size != last.thread.size ||
            memcmp(line.thread.data, last.thread.data, line.thread.size) != 0)
            continue;
        if (words_start(line.message, returning))
            break;
        lines[count++] = line;
    }
    while (count--) {
        text_append(out, lines[count].message, (size_t)(lines[count].end - lines[count].message));
        text_puts(out, count ? "; " : "");
    }
}
