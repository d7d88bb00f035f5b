/* Sixteen bytes at a time, for scanning long text. A comparison gives 0xff in each lane that holds.
 */
#pragma once

#include <emmintrin.h>
#include <string.h>

#include "policy/base/base.h"

enum {
    LANES = 16
};

typedef uint8_t lanes __attribute__((vector_size(LANES)));

/* The caller sees to it that all sixteen lie within its bytes. */
static inline lanes lanes_at(const uint8_t *at)
{
    lanes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

static inline lanes lanes_between(lanes bytes, uint8_t low, uint8_t high)
{
    return (lanes)(bytes - low <= (uint8_t)(high - low));
}

/* How many lanes hold before the first that does not. */
static inline size_t lanes_run(lanes holds)
{
    return (size_t)__builtin_ctz(~(uint32_t)_mm_movemask_epi8((__m128i)holds));
}
