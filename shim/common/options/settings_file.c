#include "shim/common/options/settings_file.h"

#define BOM "\xef\xbb\xbf"

enum {
    MAX_INI_LINE_BYTES = 16384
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

/* Returns what followed the sign. */
static const char *cut_comment(char *line)
{
    for (char *at = line; *at; at++) {
        const bool starts_word = at == line || at[-1] == ' ' || at[-1] == '\t';
        if (starts_word && (*at == '#' || *at == ';')) {
            *at = '\0';
            return at + 1;
        }
        const bool opens = (*at == '"' || *at == '\'') && (starts_word || strchr("=:", at[-1]));
        char *close = opens ? strchr(at + 1, *at) : NULL;
        if (close)
            at = close;
    }
    return "";
}

char *settings_next_line(struct settings_file *file)
{
    struct span *rest = &file->rest;
    if (!file->number && rest->size && memchr(rest->data, 0, rest->size)) {
        const bool wide = span_u16(*rest, 0) == 0xfeff || span_u16(*rest, 0) == 0xfffe;
        input_errors_add(file->input_errors, "%s is %s", file->name,
                         wide ? "in UTF-16; save it as UTF-8" : "not a text file in UTF-8");
        rest->size = 0;
    }
    while (rest->size) {
        /* A BOM can start any line, because files get joined with cat. */
        while (span_starts(*rest, BOM))
            *rest = span_after(*rest, strlen(BOM));
        size_t length = 0;
        while (length < rest->size && rest->data[length] != '\n' && rest->data[length] != '\r')
            length++;
        text_clear(&file->line);
        text_append(&file->line, rest->data, length);
        *rest = span_after(*rest, length);
        *rest = span_after(*rest, span_starts(*rest, "\r\n") ? 2 : 1);
        file->number++;
        if (file->line.failed) {
            settings_error(file, "out of memory");
            continue;
        }
        char *line = string_trim(file->line.data);
        file->comment = cut_comment(line);
        if (*string_trim(line))
            return line;
    }
    return NULL;
}

void settings_error(struct settings_file *file, const char *message)
{
    input_errors_add(file->input_errors, "%s:%zu: %s", file->name, file->number, message);
}

/* "key = value", "key: value" or "key". */
static bool read_setting(char *line, const char *section, ini_setting *take, void *context,
                         struct error *error)
{
    const char *key = string_unquote(string_trim(strsep(&line, "=:")));
    return take(context, section, key, line ? string_unquote(string_trim(line)) : NULL, error);
}

static bool read_section(const char *line, struct text *section, struct error *error)
{
    const char *close = strchr(line, ']');
    if (!close || close[1])
        return error_set(error, "a section is written [name], alone on its line");
    text_clear(section);
    text_append(section, line + 1, (size_t)(close - line - 1));
    return !section->failed || error_set(error, "out of memory");
}

void settings_read_ini(struct settings_file *file, ini_setting *take, void *context)
{
    struct text section = {0};
    struct error error;
    for (char *line; !section.failed && (line = settings_next_line(file));) {
        if (strlen(line) > MAX_INI_LINE_BYTES)
            settings_error(file, "the line is too long");
        else if (*line == '[' ? !read_section(line, &section, &error)
                              : !read_setting(line, text_string(&section), take, context, &error))
            settings_error(file, error.message);
    }
    text_close(&section);
}
