/*
 * Finds the JSON objects in a line of a log. json-c does all
 * the parsing. An object may start anywhere in the line: after a launcher's prefix, after the
 * program's own unfinished line, or after a record that was cut off.
 */
#pragma once

#include <json-c/json.h>

#include "policy/base/span.h"

/* Start from {.rest = line}. */
struct json_line {
    struct span rest;
    uint32_t false_starts; /* places that looked like an object and did not parse */
    uint32_t broken;       /* those of them that were, or may have hidden, one of our records */
};

struct json_reader {
    struct json_tokener *tokener;
    struct json_object *object; /* the one found last; the reader owns it */
    struct span bytes;          /* of that object, borrowed from the line */
};

/* False if memory ran out. Closing is safe even then. */
bool json_reader_open(struct json_reader *reader);
void json_reader_close(struct json_reader *reader);

/* Moves to the line's next object. False if it has no more. */
bool json_reader_next(struct json_reader *reader, struct json_line *line);

/* NULL if the member is absent or of another type. With a NULL key, each reads `object` itself. */
struct json_object *json_member(struct json_object *object, const char *key, enum json_type type);
const char *json_string_at(struct json_object *object, const char *key);
