/* The host memory that one copy fills: `depth` slices of `height` rows of `width` bytes. */
#pragma once

#include "policy/base/base.h"

struct host_rows {
    uint8_t *start;
    size_t width, height, depth;
    size_t pitch, slice_pitch;
};

static inline struct host_rows host_rows_linear(void *start, size_t size)
{
    return (struct host_rows){start, size, 1, 1, size, size};
}

static inline size_t host_rows_count(const struct host_rows *rows)
{
    return rows->height * rows->depth;
}

/* Without the padding between rows. */
static inline size_t host_rows_size(const struct host_rows *rows)
{
    return rows->width * host_rows_count(rows);
}

static inline uint8_t *host_rows_at(const struct host_rows *rows, size_t index)
{
    return rows->start + index / rows->height * rows->slice_pitch +
           index % rows->height * rows->pitch;
}
