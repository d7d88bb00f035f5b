#include "shim/preload/cache/kernel_table.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16 /* of `in_order`, with the empty slot at each end */
};

/* Both arrays share one allocation. */
static bool allocate(struct kernel_table *table, uint32_t capacity)
{
    const size_t size = sizeof(struct kernel_slot) * 3 * capacity;
    struct kernel_slot *slots = aligned_alloc(_Alignof(struct kernel_slot), size);
    if (!slots)
        return false;
    memset(slots, 0, size);
    *table = (struct kernel_table){
        .in_order = slots, .hashed = slots + capacity, .mask = 2 * capacity - 1};
    return true;
}

bool kernel_table_open(struct kernel_table *table)
{
    return allocate(table, FIRST_CAPACITY);
}

void kernel_table_close(struct kernel_table *table)
{
    free(table->in_order);
}

void kernel_table_clear(struct kernel_table *table, void (*release)(struct kernel_state *state))
{
    /* In reverse order, so that the probe chains stay whole. */
    for (; table->count; table->count--) {
        struct kernel_slot *slot = &table->in_order[table->count];
        *kernel_table_find(table, slot->handle, slot->device) = (struct kernel_slot){0};
        release(slot->state);
        *slot = (struct kernel_slot){0};
    }
    table->last = 0;
}

static void append(struct kernel_table *table, const struct kernel_slot *slot)
{
    struct kernel_slot *added = &table->in_order[++table->count];
    *added = *slot;
    added->number = table->count;
    *kernel_table_find(table, slot->handle, slot->device) = *added;
}

bool kernel_table_add(struct kernel_table *table, const void *handle, int32_t device,
                      struct kernel_state *state)
{
    if (table->count + 1 == table->mask / 2) {
        struct kernel_table old = *table;
        if (!allocate(table, old.mask + 1))
            return false;
        for (uint32_t i = 1; i <= old.count; i++)
            append(table, &old.in_order[i]);
        kernel_table_close(&old);
    }
    append(table, &(struct kernel_slot){.handle = handle, .state = state, .device = device});
    return true;
}

void kernel_table_set_envelope(struct kernel_table *table, const void *handle, int32_t device,
                               struct envelope envelope)
{
    struct kernel_slot *slot = kernel_table_find(table, handle, device);
    slot->envelope = table->in_order[slot->number].envelope = envelope;
}
