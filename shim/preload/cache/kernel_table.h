/* One thread's table from a kernel handle and a device to what it knows of that kernel. */
#pragma once

#include "policy/rules/envelope.h"

struct kernel_state;

/* What a launch without clusters reads lies in the first cache line. An empty slot is all zeros. */
struct kernel_slot {
    _Alignas(64) const void *handle;
    int32_t device;
    uint32_t number;          /* its place in `in_order` */
    struct envelope envelope; /* launches that need no checking at all */
    struct kernel_state *state;
};

/* Each slot is kept twice, so that either way to find it reads one cache line. */
struct kernel_table {
    struct kernel_slot *hashed;   /* less than half full */
    struct kernel_slot *in_order; /* of first use, from 1 to `count`; an empty slot follows */
    uint32_t mask;                /* the size of `hashed`, less one */
    uint32_t last;                /* the number of the slot that was launched last, or 0 */
    uint32_t count;
};

/* False if memory ran out, leaving nothing to close. */
bool kernel_table_open(struct kernel_table *table);
void kernel_table_close(struct kernel_table *table);

/* Empties the table, and passes each state to `release`. */
void kernel_table_clear(struct kernel_table *table, void (*release)(struct kernel_state *state));

/* For a handle that has no slot on this device yet. False if memory ran out. Slots may move. */
bool kernel_table_add(struct kernel_table *table, const void *handle, int32_t device,
                      struct kernel_state *state);

/* For a handle that has a slot on this device. */
void kernel_table_set_envelope(struct kernel_table *table, const void *handle, int32_t device,
                               struct envelope envelope);

static inline bool kernel_slot_is(const struct kernel_slot *slot, const void *handle,
                                  int32_t device)
{
    return slot->handle == handle && slot->device == device;
}

/* The handle's slot, or the empty one where it would be. */
static inline struct kernel_slot *kernel_table_find(const struct kernel_table *table,
                                                    const void *handle, int32_t device)
{
    uint32_t hash = (uint32_t)(((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
    struct kernel_slot *slot = &table->hashed[hash & table->mask];
    if (LIKELY(slot->handle == handle) && LIKELY(slot->device == device))
        return slot;
    while (slot->number && !kernel_slot_is(slot, handle, device))
        slot = &table->hashed[++hash & table->mask];
    return slot;
}

/*
 * The same for a launch. Among thousands of kernels a hashed look-up misses the CPU's caches, which
 * costs over 1% of a launch (docs/benchmarks.md). Such programs launch their kernels in the same
 * order at every step, so the next slot is fetched early and tried first. And the driver's own
 * miss, on what the handle points to, is started now so that it overlaps ours.
 */
ALWAYS_INLINE const struct kernel_slot *
kernel_table_find_launched(struct kernel_table *table, const void *handle, int32_t device)
{
    __builtin_prefetch(handle);
    const struct kernel_slot *slot = &table->in_order[table->last + 1];
    if (LIKELY(!kernel_slot_is(slot, handle, device)))
        slot = kernel_table_find(table, handle, device);
    table->last = slot->number;
    __builtin_prefetch(&table->in_order[table->last + 1]);
    return slot;
}
