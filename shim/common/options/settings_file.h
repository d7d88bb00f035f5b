/*
 * The one reader of files that people type: configs, profiles and suppressions. They may have any
 * line ends, a BOM, blank lines, extra spaces, and comments that start with # or ; at the start of
 * a line or after a space.
 *
 * It is not inih, because inih as released cannot read this format: it refuses a key with no value,
 * keeps a "# comment" in the value, cuts a value at a quoted ';' or after 200 bytes, and joins an
 * indented line to the one before.
 */
#pragma once

#include "policy/base/text.h"
#include "shim/common/options/string_list.h"

enum {
    MAX_SETTINGS_FILE_BYTES = 16 << 20
};

/* Start from {.name, .rest, .input_errors}, and end with text_close(&file.line). */
struct settings_file {
    const char *name; /* of the file, for messages */
    struct span rest;
    struct input_errors *input_errors;
    size_t number;
    struct text line;
    const char *comment; /* of that line, without its sign; empty if it has none */
};

/* The next line that is not blank or a comment, trimmed, in a buffer that the caller may change; or
 * NULL. */
char *settings_next_line(struct settings_file *file);

/* Adds an error that names the file and the current line. */
void settings_error(struct settings_file *file, const char *message);

/* Gets one setting. `value` is NULL for a key that stands alone. */
typedef bool ini_setting(void *context, const char *section, const char *key, const char *value,
                         struct error *error);

/* Reads all the lines as an INI file, and adds an error for each bad one. */
void settings_read_ini(struct settings_file *file, ini_setting *take, void *context);

/* Each works in place. Quotes come off only if they enclose the whole string. */
char *string_trim(char *string);
char *string_unquote(char *string);
