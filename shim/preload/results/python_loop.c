#include "shim/preload/results/python_loop.h"

#include <ctype.h>

#include "policy/base/words.h"

static size_t indentation(const char *line)
{
    return strspn(line, " \t");
}

static bool starts_with_word(const char *line, const char *word)
{
    line += indentation(line);
    return words_start(line, word) && !isalnum((unsigned char)line[strlen(word)]) &&
           line[strlen(word)] != '_';
}

static bool holds(const char *line, const char *part)
{
    return memmem(line, strcspn(line, "#\n"), part, strlen(part));
}

/* Other lines can be indented in any way, inside brackets and strings. */
static bool opens_block(const char *line)
{
    static const char *const words[] = {"if",      "elif", "else",  "try",  "except",
                                        "finally", "with", "match", "case", "for",
                                        "while",   "def",  "class", "async"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (starts_with_word(line, words[i]))
            return true;
    return false;
}

static bool ends_with_colon(const char *line)
{
    size_t end = strcspn(line, "#\n");
    while (end && isspace((unsigned char)line[end - 1]))
        end--;
    return end && line[end - 1] == ':';
}

static enum loop_kind kind_of(const char *header, bool in_header)
{
    if (starts_with_word(header, "while"))
        return in_header ? LOOP_CONDITION : LOOP_OPEN;
    if (!starts_with_word(header, "for"))
        return LOOP_NONE;
    return holds(header, "count(") || holds(header, "cycle(") || holds(header, "repeat(")
               ? LOOP_OPEN
               : LOOP_BOUNDED;
}

static const char *line_before(const char *source, const char *line)
{
    const char *end = memrchr(source, '\n', (size_t)(line - source) - 1);
    return end ? end + 1 : source;
}

enum loop_kind python_loop_at(const char *source, int32_t number)
{
    const char *line = source;
    for (int32_t i = 1; line && i < number; i++)
        line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL;
    if (!line || number < 1)
        return LOOP_OPEN; /* the file has changed since it was imported */

    enum loop_kind found = kind_of(line, true);
    bool in_header = true; /* no colon has come between here and the line that was asked for */
    for (size_t depth = indentation(line); depth && line > source;) {
        line = line_before(source, line);
        in_header = in_header && !ends_with_colon(line);
        if (indentation(line) >= depth || !opens_block(line))
            continue;
        if (starts_with_word(line, "def") || holds(line, "async def"))
            break;
        depth = indentation(line);
        const enum loop_kind kind = kind_of(line, in_header);
        found = kind > found ? kind : found;
    }
    return found;
}
