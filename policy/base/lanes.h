/* Sixteen bytes at a time, for scanning long text. A true lane is 0xff.
 */
#pragma once

#include <string.h>

#include "policy/base/base.h"

enum {
    LANES = 16
};

typedef uint8_t lanes __attribute__((vector_size(LANES)));

/* The caller must check that sixteen bytes can be read. */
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

/* The number of true lanes before the first false one. */
static inline size_t lanes_run(lanes holds)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first lane is the lowest byte");
    uint64_t halves[2];
    memcpy(halves, &holds, sizeof halves);
    if (~halves[0])
        return (size_t)__builtin_ctzll(~halves[0]) / 8;
    return ~halves[1] ? 8 + (size_t)__builtin_ctzll(~halves[1]) / 8 : LANES;
}
