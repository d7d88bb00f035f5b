#include "shim/common/options/lines.h"

#include <ini.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_INI_LINE = 16384
};

/* The bytes of a space at the start of `at`, counting the no-break space of pasted text. */
static size_t space_at(const char *at)
{
    if (at[0] == '\xc2' && at[1] == '\xa0')
        return 2;
    return *at && strchr(" \t\f\v\r\n", *at);
}

char *string_trim(char *string)
{
    while (space_at(string))
        string += space_at(string);
    char *end = string;
    for (char *at = string; *at;) {
        const size_t space = space_at(at);
        at += space ? space : 1;
        if (!space)
            end = at;
    }
    *end = '\0';
    return string;
}

char *string_unquote(char *string)
{
    char *close = *string == '"' || *string == '\'' ? strchr(string + 1, *string) : NULL;
    if (!close || close[1])
        return string;
    *close = '\0';
    return string + 1;
}

static void cut_comment(char *line)
{
    for (char *at = line; *at; at++) {
        const bool starts_word = at == line || at[-1] == ' ' || at[-1] == '\t';
        if (starts_word && (*at == '#' || *at == ';')) {
            *at = '\0';
            return;
        }
        const bool opens = (*at == '"' || *at == '\'') && (starts_word || strchr("=:", at[-1]));
        char *close = opens ? strchr(at + 1, *at) : NULL;
        if (close)
            at = close;
    }
}

static void skip(struct span *span, size_t size)
{
    *span = span_of(span->data + size, span->size - size);
}

char *lines_next(struct lines *lines)
{
    struct span *rest = &lines->rest;
    if (!lines->number && rest->size && memchr(rest->data, 0, rest->size)) {
        const bool wide = span_u16(*rest, 0) == 0xfeff || span_u16(*rest, 0) == 0xfffe;
        complain(lines->complaints, "%s is %s", lines->name,
                 wide ? "in UTF-16; save it as UTF-8" : "not a text file in UTF-8");
        rest->size = 0;
    }
    while (rest->size) {
        /* On any line, because files get joined with cat. */
        if (span_u16(*rest, 0) == 0xbbef && span_u8(*rest, 2) == 0xbf)
            skip(rest, 3);
        size_t length = 0;
        while (length < rest->size && rest->data[length] != '\n' && rest->data[length] != '\r')
            length++;
        text_clear(&lines->line);
        text_append(&lines->line, rest->data, length);
        skip(rest, length);
        skip(rest, span_u16(*rest, 0) == ('\r' | '\n' << 8) ? 2 : rest->size > 0);
        lines->number++;
        if (lines->line.failed) {
            lines_complain(lines, "out of memory");
            continue;
        }
        char *line = string_trim(lines->line.data);
        cut_comment(line);
        if (*string_trim(line))
            return line;
    }
    return NULL;
}

void lines_complain(struct lines *lines, const char *message)
{
    complain(lines->complaints, "%s:%zu: %s", lines->name, lines->number, message);
}

struct ini_reading {
    struct lines *lines;
    ini_setting *take;
    void *context;
};

/* inih reports only its first bad line, and cuts long ones in silence, so neither reaches it. */
static char *next_ini_line(char *buffer, int size, void *context)
{
    struct lines *lines = ((struct ini_reading *)context)->lines;
    for (const char *line; (line = lines_next(lines));) {
        if (strlen(line) + 3 > (size_t)size) {
            lines_complain(lines, "the line is too long");
        } else if (line[0] == '[' && strchr(line, ']') != line + strlen(line) - 1) {
            lines_complain(lines, "a section is written [name], alone on its line");
        } else {
            snprintf(buffer, (size_t)size, "%s", line);
            return buffer;
        }
    }
    return NULL;
}

static int take_ini_setting(void *context, const char *section, const char *key, const char *value)
{
    const struct ini_reading *reading = context;
    struct error error = {"out of memory"};
    char *name = strdup(key);
    char *copy = value ? strdup(value) : NULL;
    if (!name || (value && !copy) ||
        !reading->take(reading->context, section, string_unquote(string_trim(name)),
                       copy ? string_unquote(string_trim(copy)) : NULL, &error))
        lines_complain(reading->lines, error.message);
    free(name);
    free(copy);
    return 1;
}

void lines_read_ini(struct lines *lines, ini_setting *take, void *context)
{
    /* These set up our private copy of inih, and options are read by one thread. */
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = LONGEST_INI_LINE;
    ini_allow_inline_comments = ini_allow_multiline = false;
    ini_allow_no_value = true;

    struct ini_reading reading = {lines, take, context};
    const int status = ini_parse_stream(next_ini_line, &reading, take_ini_setting, &reading);
    if (status)
        complain(lines->complaints, "cannot read %s: %s", lines->name,
                 status < 0 ? "out of memory" : "it is not an INI file");
}
