#include "shim/preload/cache/kernel_table.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16 /* slots, with the empty one */
};

/* The slots and the index share one allocation. */
static bool allocate(struct kernel_table *table, uint32_t capacity)
{
    const size_t size = capacity * (sizeof(struct kernel_slot) + 2 * sizeof(uint32_t));
    struct kernel_slot *slots = aligned_alloc(_Alignof(struct kernel_slot), size);
    if (!slots)
        return false;
    memset(slots, 0, size);
    *table = (struct kernel_table){
        .slots = slots, .index = (uint32_t *)(slots + capacity), .mask = 2 * capacity - 1};
    return true;
}

bool kernel_table_open(struct kernel_table *table)
{
    return allocate(table, FIRST_CAPACITY);
}

void kernel_table_close(struct kernel_table *table)
{
    free(table->slots);
}

void kernel_table_clear(struct kernel_table *table, void (*release)(struct kernel_state *state))
{
    /* In reverse order, so that the probe chains stay whole. */
    for (; table->count; table->count--) {
        struct kernel_slot *slot = &table->slots[table->count];
        *kernel_table_place(table, slot->handle, slot->device) = 0;
        release(slot->state);
        *slot = (struct kernel_slot){0};
    }
}

static void append(struct kernel_table *table, const struct kernel_slot *slot)
{
    table->slots[++table->count] = *slot;
    *kernel_table_place(table, slot->handle, slot->device) = table->count;
}

bool kernel_table_add(struct kernel_table *table, const void *handle, int32_t device,
                      struct kernel_state *state)
{
    if (table->count == table->mask / 2) {
        struct kernel_table old = *table;
        if (!allocate(table, old.mask + 1))
            return false;
        for (uint32_t i = 1; i <= old.count; i++)
            append(table, &old.slots[i]);
        kernel_table_close(&old);
    }
    append(table, &(struct kernel_slot){.handle = handle, .state = state, .device = device});
    return true;
}
