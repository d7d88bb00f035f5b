/* One thread's hash table from a kernel handle and a device to what it knows of that kernel. */
#pragma once

#include "policy/rules/envelope.h"

struct kernel_state;

/* What a launch without clusters reads lies in the first cache line. */
struct kernel_slot {
    _Alignas(64) const void *handle;
    struct kernel_state *state; /* NULL in an empty slot */
    int32_t device;
    uint32_t next;            /* the slot that was launched after this one last time */
    struct envelope envelope; /* launches that need no checking at all */
};

struct kernel_table {
    struct kernel_slot *slots; /* mask + 1 of them, at most half of them taken */
    uint32_t mask;
    uint32_t taken;
    uint32_t last; /* the slot that was launched last */
};

/* False if memory ran out, leaving nothing to close. */
bool kernel_table_open(struct kernel_table *table);
void kernel_table_close(struct kernel_table *table);

/* Empties the table, and passes each state to `release`. */
void kernel_table_clear(struct kernel_table *table, void (*release)(struct kernel_state *state));

/* For a handle that has no slot on this device yet. False if memory ran out. Slots may move. */
bool kernel_table_add(struct kernel_table *table, const void *handle, int32_t device,
                      struct kernel_state *state);

/* The handle's slot, or the empty one where it would be. */
static inline struct kernel_slot *kernel_table_find(const struct kernel_table *table,
                                                    const void *handle, int32_t device)
{
    uint32_t index = (uint32_t)(((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
    for (;; index++) {
        struct kernel_slot *slot = &table->slots[index & table->mask];
        if (!slot->state || (slot->handle == handle && slot->device == device))
            return slot;
    }
}

/* kernel_table_find() for a launch. */
static inline const struct kernel_slot *
kernel_table_find_launched(struct kernel_table *table, const void *handle, int32_t device)
{
    __builtin_prefetch(handle);
    const struct kernel_slot *slot = kernel_table_find(table, handle, device);
    table->slots[table->last].next = (uint32_t)(slot - table->slots);
    table->last = (uint32_t)(slot - table->slots);
    __builtin_prefetch(&table->slots[slot->next]);
    return slot;
}
