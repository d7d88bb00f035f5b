/* The one way to read untrusted bytes. A span borrows its bytes; every read is bounds-checked. */
#pragma once

#include <string.h>

#include "policy/base/base.h"

struct span {
    const uint8_t *data;
    size_t size;
};

static inline struct span span_of(const void *data, size_t size)
{
    return (struct span){data, size};
}

static inline bool span_has(struct span span, uint64_t offset, uint64_t size)
{
    return offset <= span.size && size <= span.size - offset;
}

static inline bool span_slice(struct span span, uint64_t offset, uint64_t size, struct span *out)
{
    if (!span_has(span, offset, size))
        return false;
    *out = span_of(size ? span.data + offset : span.data, (size_t)size);
    return true;
}

/* What follows the first `count` bytes; empty if there are no more. */
static inline struct span span_after(struct span span, size_t count)
{
    count = count < span.size ? count : span.size;
    return count ? span_of(span.data + count, span.size - count) : span;
}

static inline bool span_starts(struct span span, const char *prefix)
{
    return span.size >= strlen(prefix) && memcmp(span.data, prefix, strlen(prefix)) == 0;
}

/* False if it is empty. */
static inline bool span_is_zeros(struct span span)
{
    return span.size && !span.data[0] && memcmp(span.data, span.data + 1, span.size - 1) == 0;
}

/* Copies size bytes out, whatever their alignment. */
static inline bool span_read(struct span span, uint64_t offset, void *out, size_t size)
{
    if (!span_has(span, offset, size))
        return false;
    if (size)
        memcpy(out, span.data + offset, size);
    return true;
}

/* Little-endian integers, 0 past the end. Test a whole record with span_has() first. */
#define SPAN_INTEGER(bits)                                                                         \
    static inline uint##bits##_t span_u##bits(struct span span, uint64_t offset)                   \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        span_read(span, offset, &value, sizeof value);                                             \
        return value;                                                                              \
    }
SPAN_INTEGER(8)
SPAN_INTEGER(16)
SPAN_INTEGER(32)
SPAN_INTEGER(64)
#undef SPAN_INTEGER

/* The string at offset, or NULL unless it ends inside the span. */
static inline const char *span_string(struct span span, uint64_t offset)
{
    if (offset >= span.size || !memchr(span.data + offset, 0, span.size - offset))
        return NULL;
    return (const char *)span.data + offset;
}
