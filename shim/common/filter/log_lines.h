/*
 * The lines of a log, plain or gzipped, a block at a time. Records are only searched here, because
 * this runs inside the user's program, and json-c 0.16 crashes if an allocation fails.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/text.h"

/* Start from {.take, .context}. */
struct log_lines {
    /* Gets each line that is not empty. CR and NUL also end one. False stops the reading. */
    bool (*take)(void *context, const char *line);
    void *context;
    char head[8]; /* the first bytes, unpacked */
    uint64_t size;
    struct text line;
};

/* Each is false if it could not go on to the end, or to where `take` stopped it. */
bool log_lines_of_file(struct log_lines *lines, const char *path, struct error *error);
bool log_lines_of_bytes(struct log_lines *lines, struct span bytes, struct error *error);

/*
 * What follows the next `"key":` in JSON text, or NULL. A quote inside a string is escaped, so no
 * value can pose as a key.
 */
const char *log_value_after(const char *json, const char *quoted_key);

/* Whether some `"type"` in the line has this value. */
bool log_has_type(const char *line, const char *quoted_type);
