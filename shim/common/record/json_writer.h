/* Writes JSON into a text, and adds the commas. `key` is NULL inside an array and at the top. */
#pragma once

#include "shim/common/record/types.h"

/* Start from {.out = text}. */
struct json_writer {
    struct text *out;
    bool in_script; /* the JSON will stand inside an HTML element */
    bool needs_comma;
};

/* `bracket` is one of { and [, or of } and ]. */
void jw_open(struct json_writer *json, const char *key, char bracket);
void jw_close(struct json_writer *json, char bracket);

/* NULL and NO_NUMBER are written as null. */
void jw_string(struct json_writer *json, const char *key, const char *value);
void jw_number(struct json_writer *json, const char *key, int64_t value);
void jw_count(struct json_writer *json, const char *key, uint64_t value);
void jw_flag(struct json_writer *json, const char *key, bool value);
void jw_null(struct json_writer *json, const char *key);
void jw_names(struct json_writer *json, const char *key, struct name_list names);

/* Milliseconds since 1970, as RFC 3339 in UTC. */
void jw_time(struct json_writer *json, const char *key, int64_t time_ms);

/* Writes what `built` holds as a string, and closes it. A failure passes to the output. */
void jw_take(struct json_writer *json, const char *key, struct text *built);
