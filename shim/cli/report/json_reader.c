#include "shim/cli/report/json_reader.h"

#include <ctype.h>
#include <malloc.h>

enum {
    MAX_DEPTH = 16,
    MAX_FALSE_STARTS = 64, /* in a line; each one may be parsed up to the end of the line */
    STEP_BYTES = 8 << 10,
    HEAP_BYTES = 64 << 20, /* what one object may use, plus HEAP_PER_BYTE for its text */
    HEAP_PER_BYTE = 4
};

bool json_reader_open(struct json_reader *reader)
{
    *reader = (struct json_reader){.tokener = json_tokener_new_ex(MAX_DEPTH)};
    return reader->tokener;
}

void json_reader_close(struct json_reader *reader)
{
    json_object_put(reader->object);
    if (reader->tokener)
        json_tokener_free(reader->tokener);
    *reader = (struct json_reader){0};
}

/* It wraps at 4 GiB, so use only differences. glibc 2.28 has no mallinfo2(). */
static uint32_t heap_in_use(void)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    const struct mallinfo heap = mallinfo();
#pragma GCC diagnostic pop
    return (uint32_t)heap.uordblks + (uint32_t)heap.hblkhd;
}

/*
 * The text goes to json-c in steps, for two reasons. A step ends at each '}', so that json-c never
 * sees what follows the object, where it would take a '/' for a comment. And json-c has no memory
 * limit, though "{}," costs it almost a kilobyte, so a long object is measured between steps.
 */
static bool parse_object(struct json_reader *reader, struct span text)
{
    uint32_t heap_before = 0;
    size_t measured_at = 0;
    json_tokener_reset(reader->tokener);
    for (size_t done = 0; done < text.size;) {
        const char *step = (const char *)text.data + done;
        const size_t most = text.size - done < STEP_BYTES ? text.size - done : STEP_BYTES;
        const char *brace = memchr(step, '}', most);
        const size_t size = brace ? (size_t)(brace - step) + 1 : most;
        reader->object = json_tokener_parse_ex(reader->tokener, step, (int)size);
        done += size;
        if (json_tokener_get_error(reader->tokener) != json_tokener_continue) {
            reader->bytes = span_of(text.data, done);
            /* json-c also stops, and may return a part of the object, at a NUL. */
            return reader->object && json_tokener_get_parse_end(reader->tokener) == size;
        }
        if (done - measured_at < STEP_BYTES)
            continue;
        if (!measured_at)
            heap_before = heap_in_use();
        else if ((int32_t)(heap_in_use() - heap_before) >
                 HEAP_BYTES + HEAP_PER_BYTE * (int64_t)done)
            return false;
        measured_at = done;
    }
    return false;
}

/* Moves to the next '{' that has a key after it. */
static bool find_start(struct span *text)
{
    for (const uint8_t *brace; text->size && (brace = memchr(text->data, '{', text->size));) {
        *text = span_after(*text, (size_t)(brace - text->data));
        size_t key = 1;
        while (isblank(span_u8(*text, key)))
            key++;
        if (span_u8(*text, key) == '"')
            return true;
        *text = span_after(*text, key);
    }
    return false;
}

bool json_reader_next(struct json_reader *reader, struct json_line *line)
{
    while (line->false_starts < MAX_FALSE_STARTS && find_start(&line->rest)) {
        json_object_put(reader->object);
        if (parse_object(reader, line->rest)) {
            line->rest = span_after(line->rest, reader->bytes.size);
            return true;
        }
        line->false_starts++;
        line->broken +=
            line->false_starts == MAX_FALSE_STARTS || span_starts(line->rest, "{\"schema\"");
        line->rest = span_after(line->rest, 1);
    }
    return false;
}

struct json_object *json_member(struct json_object *object, const char *key, enum json_type type)
{
    struct json_object *value = object;
    if (key && !json_object_object_get_ex(object, key, &value))
        return NULL;
    return json_object_is_type(value, type) ? value : NULL;
}

const char *json_string_at(struct json_object *object, const char *key)
{
    return json_object_get_string(json_member(object, key, json_type_string));
}
