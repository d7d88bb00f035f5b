/*
 * A growing byte string. Start from {0} and end with text_close(). When memory runs out, `failed`
 * is set and later appends do nothing, so that a writer checks once, at the end.
 */
#pragma once

#include <stdarg.h>

#include "policy/base/span.h"

struct text {
    char *data; /* ends in NUL once anything has been appended */
    size_t size;
    size_t capacity;
    bool failed;
};

void text_append(struct text *text, const void *bytes, size_t size);
void text_puts(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* Empties the text and forgets a failure, keeping the memory. */
void text_clear(struct text *text);
void text_close(struct text *text);

/* Never NULL. */
static inline const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

static inline struct span text_span(const struct text *text)
{
    return span_of(text_string(text), text->size);
}
