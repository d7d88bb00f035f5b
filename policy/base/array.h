/* Growing arrays: a pointer, a count and a capacity that the owner keeps and frees. */
#pragma once

#include <stdlib.h>

#include "policy/base/base.h"

/* Grows the array to hold `wanted` items. If memory runs out, returns it unchanged. */
static inline void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity || wanted > SIZE_MAX / 2 / item_size)
        return items;
    size_t grown = *capacity ? *capacity * 2 : 8;
    if (grown < wanted)
        grown = wanted;
    void *moved = realloc(items, grown * item_size);
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}

/* True if `items` can now hold `wanted`. Its arguments are evaluated more than once. */
#define ARRAY_RESERVE(items, capacity, wanted)                                                     \
    ((items) = array_grow((items), &(capacity), (wanted), sizeof(__typeof__(*(items)))),           \
     (items) && (capacity) >= (wanted))
