#include "shim/cli/report/counters.h"

#include <stdlib.h>

struct counter {
    uint64_t key; /* 0 in a free slot */
    uint64_t value;
};

/* The finaliser of SplitMix64. */
static uint64_t mix64(uint64_t x)
{
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

uint64_t key_number(uint64_t key, uint64_t number)
{
    const uint64_t mixed = mix64(mix64(key + UINT64_C(0x9e3779b97f4a7c15)) ^ number);
    return mixed + !mixed;
}

uint64_t key_bytes(uint64_t key, struct span bytes)
{
    size_t at = 0;
    for (; at + 8 <= bytes.size; at += 8)
        key = key_number(key, span_u64(bytes, at));
    uint64_t tail = 0;
    span_read(bytes, at, &tail, bytes.size - at);
    return key_number(key_number(key, tail), bytes.size);
}

uint64_t key_string(uint64_t key, const char *string)
{
    return string ? key_bytes(key, span_of(string, strlen(string))) : key_number(key, 0);
}

static struct counter *slot_of(const struct counters *counters, uint64_t key)
{
    size_t at = key & (counters->capacity - 1);
    while (counters->slots[at].key && counters->slots[at].key != key)
        at = (at + 1) & (counters->capacity - 1);
    return &counters->slots[at];
}

static bool reserve(struct counters *counters)
{
    if (counters->count < counters->capacity / 8 * 7)
        return true;
    struct counters grown = *counters;
    grown.capacity = counters->capacity ? 2 * counters->capacity : 256;
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < counters->capacity; i++) {
        if (counters->slots[i].key)
            *slot_of(&grown, counters->slots[i].key) = counters->slots[i];
    }
    free(counters->slots);
    *counters = grown;
    return true;
}

uint64_t counters_get(const struct counters *counters, uint64_t key)
{
    return counters->capacity ? slot_of(counters, key)->value : 0;
}

void counters_set(struct counters *counters, uint64_t key, uint64_t value)
{
    if (counters_get(counters, key) == value)
        return;
    if (!reserve(counters)) {
        counters->failed = true;
        return;
    }
    struct counter *slot = slot_of(counters, key);
    counters->count += !slot->key;
    *slot = (struct counter){key, value};
}

uint64_t counters_raise(struct counters *counters, uint64_t key, uint64_t value)
{
    const uint64_t before = counters_get(counters, key);
    if (value <= before)
        return 0;
    counters_set(counters, key, value);
    return value - before;
}

void counters_close(struct counters *counters)
{
    free(counters->slots);
    *counters = (struct counters){0};
}
