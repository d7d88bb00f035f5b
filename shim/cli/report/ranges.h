/* A set of ranks or host numbers, kept as runs. One run needs no allocation. Start from {0}. */
#pragma once

#include "policy/base/text.h"

enum {
    MAX_RANGES = 4096 /* runs; a number that would start another is left out */
};

struct range {
    uint32_t first, last;
};

struct ranges {
    union {
        struct range one;
        struct range *many; /* if `capacity` is not 0 */
    };
    uint16_t count;
    uint16_t capacity;
    bool incomplete;
};

static inline const struct range *ranges_items(const struct ranges *ranges)
{
    return ranges->capacity ? ranges->many : &ranges->one;
}

void ranges_add(struct ranges *ranges, uint32_t first, uint32_t last);

/* "0-3,7", and then ",..." if any was left out. ranges_parse() adds such a list. */
void ranges_print(struct text *out, const struct ranges *ranges);
void ranges_parse(struct ranges *ranges, const char *list);

void ranges_close(struct ranges *ranges);
