/* One thread's table from a kernel handle and a device to what it knows of that kernel. */
#pragma once

#include "policy/rules/envelope.h"

struct kernel_state;

/* What a launch without clusters reads lies in the first cache line. */
struct kernel_slot {
    _Alignas(64) const void *handle;
    struct kernel_state *state; /* NULL in an empty slot */
    int32_t device;
    struct envelope envelope; /* launches that need no checking at all */
};

struct kernel_table {
    struct kernel_slot *slots; /* 1 to `count` in order of first use; 0 and the rest are empty */
    uint32_t *index;           /* a hash table of slot numbers, at most half full */
    uint32_t mask;             /* its size, less one */
    uint32_t last;             /* the slot that was launched last */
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

static inline bool kernel_slot_is(const struct kernel_slot *slot, const void *handle,
                                  int32_t device)
{
    return slot->handle == handle && slot->device == device;
}

/* The place in the index that holds the handle's slot number; or the 0 where it would be. */
static inline uint32_t *kernel_table_place(const struct kernel_table *table, const void *handle,
                                           int32_t device)
{
    uint32_t hash = (uint32_t)(((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
    for (;; hash++) {
        uint32_t *place = &table->index[hash & table->mask];
        if (!*place || kernel_slot_is(&table->slots[*place], handle, device))
            return place;
    }
}

/* The handle's slot, or an empty one. */
static inline struct kernel_slot *kernel_table_find(const struct kernel_table *table,
                                                    const void *handle, int32_t device)
{
    return &table->slots[*kernel_table_place(table, handle, device)];
}

/*
 * The same for a launch. Among thousands of kernels a hashed look-up misses the CPU's caches, which
 * costs over 1% of a launch (docs/benchmarks.md). Such programs launch their kernels in the same
 * order at every step, so the next slot is tried first. And the driver's own miss, on what the
 * handle points to, is started now so that it overlaps ours.
 */
static inline const struct kernel_slot *
kernel_table_find_launched(struct kernel_table *table, const void *handle, int32_t device)
{
    __builtin_prefetch(handle);
    if (table->last < table->count &&
        kernel_slot_is(&table->slots[table->last + 1], handle, device))
        table->last++;
    else
        table->last = *kernel_table_place(table, handle, device);
    return &table->slots[table->last];
}
