#include "shim/cli/check/last_error.h"

#include <stdlib.h>

#include "policy/base/words.h"
#include "shim/common/record/frames.h"
#include "shim/common/system/path.h"

enum {
    ENOUGH_BYTES = 60, /* later sentences are advice, as a rule */
    MAX_QUOTED_BYTES = 160
};

/* Takes the first line off `rest`, without colours and without torchrun's "[rank0]: ". */
static const char *next_line(struct span *rest, struct text *line)
{
    text_clear(line);
    size_t at = 0;
    for (; at < rest->size && rest->data[at] != '\n' && rest->data[at] != '\r'; at++) {
        if (rest->data[at] == '\033' && span_u8(*rest, at + 1) == '[') {
            for (at += 2; at < rest->size && rest->data[at] < '@' && rest->data[at] >= ' ';)
                at++;
        } else if (rest->data[at]) {
            text_append(line, &rest->data[at], 1);
        }
    }
    *rest = span_after(*rest, at + 1);
    const char *string = text_string(line);
    const char *end = words_start(string, "[rank") ? strstr(string, "]: ") : NULL;
    return end ? end + strlen("]: ") : string;
}

static void set(struct text *text, const char *string)
{
    text_clear(text);
    text_puts(text, string);
}

/* From a line such as:   File "train.py", line 41, in step */
static void take_own_place(struct text *place, const char *line)
{
    static const char before[] = "  File \"", after[] = "\", line ";
    const char *end = words_start(line, before) ? strstr(line, after) : NULL;
    if (!end)
        return;
    struct text file = {0};
    text_append(&file, line + strlen(before), (size_t)(end - line) - strlen(before));
    if (frame_owner(&(struct frame){.file = text_string(&file), .line = 1}) == FRAME_USER) {
        text_clear(place);
        text_printf(place, "%s:%ld", path_base(text_string(&file)),
                    strtol(end + strlen(after), NULL, 10));
    }
    text_close(&file);
}

/* "triton.runtime.errors.OutOfResources: ..." becomes "triton OutOfResources: ...". */
static void take_exception(struct text *out, const char *line)
{
    const char *first_dot = memchr(line, '.', strcspn(line, ": "));
    const char *last_dot = memrchr(line, '.', strcspn(line, ": "));
    text_clear(out);
    if (first_dot)
        text_printf(out, "%.*s ", (int)(first_dot - line), line);
    text_puts(out, last_dot ? last_dot + 1 : line);
}

/* The exception of the last traceback is its first line that is not indented. */
static void find_exception(struct last_error *found, struct span rest)
{
    struct text storage = {0};
    struct text place = {0};
    bool in_traceback = false;
    while (rest.size) {
        const char *line = next_line(&rest, &storage);
        if (words_start(line, "Traceback (most recent call last)")) {
            in_traceback = true;
            text_clear(&place);
        } else if (in_traceback && *line == ' ') {
            take_own_place(&place, line);
        } else if (in_traceback && *line) {
            in_traceback = false;
            /* A launcher's own exception only says that a worker failed. */
            if (found->line.size && (strstr(line, ".ChildFailedError") ||
                                     words_start(line, "subprocess.CalledProcessError")))
                continue;
            take_exception(&found->line, line);
            set(&found->place, text_string(&place));
        }
    }
    text_close(&place);
    text_close(&storage);
}

static bool sounds_like_error(const char *line)
{
    static const char *const words[] = {"error", "fail", "exception", "assert", "out of memory"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasestr(line, words[i]))
            return true;
    }
    return false;
}

static void find_line(struct text *found, struct span rest, bool must_sound_like_error)
{
    struct text storage = {0};
    bool is_from_pytest = false;
    while (rest.size) {
        const char *line = next_line(&rest, &storage);
        line += strspn(line, " \t");
        /* pytest's line for a test says more than its closing count of failures. */
        const bool names_a_test = words_start(line, "FAILED ") && strstr(line, "::");
        is_from_pytest = is_from_pytest || names_a_test;
        if (is_from_pytest ? names_a_test
                           : *line && (!must_sound_like_error || sounds_like_error(line)))
            set(found, line);
    }
    text_close(&storage);
}

/* Where a long line is to be cut: after a sentence if one fits, or else after a word. */
static size_t quoted_size(const struct text *line, bool *is_whole)
{
    size_t sentence = 0, word = 0, character = 0;
    for (size_t i = 1; i <= line->size && i <= MAX_QUOTED_BYTES && sentence < ENOUGH_BYTES; i++) {
        const bool ends_word = i == line->size || line->data[i] == ' ';
        character = (line->data[i] & 0xc0) == 0x80 ? character : i;
        word = ends_word ? i : word;
        if (ends_word && line->data[i - 1] == '.')
            sentence = i - 1;
        else if (i == line->size)
            sentence = i;
    }
    *is_whole = sentence > 0;
    return sentence ? sentence : word > MAX_QUOTED_BYTES / 2 ? word : character;
}

static void shorten(struct text *line)
{
    if (!line->size)
        return;
    bool is_whole;
    line->size = quoted_size(line, &is_whole);
    line->data[line->size] = '\0';
    text_puts(line, is_whole ? "" : "...");
}

void last_error_find(struct last_error *found, struct span errors, struct span output)
{
    find_exception(found, errors);
    if (!found->line.size)
        find_line(&found->line, errors, true);
    if (!found->line.size)
        find_line(&found->line, output, true);
    if (!found->line.size)
        find_line(&found->line, errors, false);
    if (!found->line.size)
        find_line(&found->line, output, false);
    shorten(&found->line);
}

void last_error_close(struct last_error *found)
{
    text_close(&found->line);
    text_close(&found->place);
}
