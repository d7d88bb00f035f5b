/*
 * One thread's table from kernel handles to what a warm launch needs to know of them.
 *
 * Among thousands of kernels, a hashed slot is in no cache, and fetching it costs several percent
 * of a launch. Such programs, as compilers like XLA make them, launch their kernels in the same
 * order at every step. So the trail holds each slot again, in the order of first use, and is tried
 * first.
 */
#pragma once

#include "policy/rules/envelope.h"

struct sight;

struct slot {
    _Alignas(64) const void *handle;
    struct sight *sight; /* NULL in an empty slot */
    int32_t device;
    struct bounds bounds; /* within these, nothing else about the sight matters */
    uint32_t order;       /* its place on the trail */
    uint32_t follower;    /* the tag of the handle in the next place */
};

_Static_assert(sizeof(struct slot) == 64, "one cache line");

struct slots {
    struct slot *table; /* mask + 1 places, at most half of them taken; then room to overflow */
    size_t mask;
    const struct slot *expected; /* on the trail; NULL while the table is small */
    uint32_t expected_tag;       /* so that a wrong guess reads nothing */
    bool strayed;                /* the last guess was wrong */
    struct slot *trail;          /* `taken` slots, then an empty one */
    size_t taken;
};

/* False if memory ran out, leaving nothing to close. */
bool slots_open(struct slots *slots);
void slots_close(struct slots *slots);

/* The sights are the caller's to close first. */
void slots_clear(struct slots *slots);

/* For a handle that has no slot on this device yet. False if memory ran out. */
bool slots_add(struct slots *slots, const void *handle, int32_t device, struct sight *sight);

/* For a handle that has one. */
void slots_set_bounds(struct slots *slots, const void *handle, int32_t device,
                      struct bounds bounds);

/* The handle's slot, or the empty one where it would be. */
static inline struct slot *slots_find(const struct slots *slots, const void *handle, int32_t device)
{
    const size_t first = (size_t)(((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
    struct slot *slot = &slots->table[first & slots->mask];
    while (!LIKELY(slot->handle == handle && slot->device == device) && slot->sight)
        slot++;
    return slot;
}

static inline uint32_t slots_tag(const void *handle)
{
    return (uint32_t)(uintptr_t)handle;
}

/* slots_find() for a launch, which moves along the trail. */
ALWAYS_INLINE const struct slot *slots_follow(struct slots *slots, const void *handle,
                                              int32_t device)
{
    const struct slot *slot = slots->expected;
    if (LIKELY(!slot))
        return slots_find(slots, handle, device);
    if (slots_tag(handle) == slots->expected_tag && slot->handle == handle && handle &&
        slot->device == device) {
        slots->strayed = false;
        slots->expected = slot + 1;
        slots->expected_tag = slot->follower;
        return slot;
    }
    /* The driver is about to read what the handle points to, which is as far away as our slot. */
    __builtin_prefetch(handle);
    slot = slots_find(slots, handle, device);
    /* One stray launch is a kernel that recurs, such as a library's; the order then resumes. */
    if (slots->strayed) {
        slots->expected = &slots->trail[slot->order + 1];
        slots->expected_tag = slot->follower;
    }
    slots->strayed = true;
    return slot;
}
