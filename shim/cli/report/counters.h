/*
 * 64-bit numbers under 64-bit keys; an absent one is 0. A report keeps some for each fault of each
 * process, so this is a flat table of 16 bytes an entry, where uthash would add 56. Start from {0}.
 */
#pragma once

#include "policy/base/span.h"

struct counters {
    struct counter *slots;
    size_t capacity;
    size_t count;
    bool failed; /* memory ran out, and a number was dropped */
};

uint64_t counters_get(const struct counters *counters, uint64_t key);
void counters_set(struct counters *counters, uint64_t key, uint64_t value);

/* Makes the number at least `value`, and returns by how much it grew. */
uint64_t counters_raise(struct counters *counters, uint64_t key, uint64_t value);

void counters_close(struct counters *counters);

/* Each makes a key from a key and one more thing. A string may be NULL. */
uint64_t key_number(uint64_t key, uint64_t number);
uint64_t key_bytes(uint64_t key, struct span bytes);
uint64_t key_string(uint64_t key, const char *string);

/* Adds, stopping at the largest number. */
static inline void count_up(uint64_t *total, uint64_t more)
{
    if (__builtin_add_overflow(*total, more, total))
        *total = UINT64_MAX;
}
