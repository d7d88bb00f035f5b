#include "shim/preload/cache/kernel_table.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_SLOTS = 16
};

static bool allocate(struct kernel_table *table, uint32_t count)
{
    struct kernel_slot *slots = aligned_alloc(_Alignof(struct kernel_slot), count * sizeof *slots);
    if (!slots)
        return false;
    memset(slots, 0, count * sizeof *slots);
    *table = (struct kernel_table){.slots = slots, .mask = count - 1};
    return true;
}

bool kernel_table_open(struct kernel_table *table)
{
    return allocate(table, FIRST_SLOTS);
}

void kernel_table_close(struct kernel_table *table)
{
    free(table->slots);
}

void kernel_table_clear(struct kernel_table *table, void (*release)(struct kernel_state *state))
{
    for (uint32_t i = 0; i <= table->mask; i++) {
        if (table->slots[i].state) {
            release(table->slots[i].state);
            table->slots[i] = (struct kernel_slot){0};
        }
    }
    table->taken = 0;
    /* A table that stayed large would make each later clearing slow. */
    struct kernel_table old = *table;
    if (table->mask >= FIRST_SLOTS && kernel_table_open(table))
        kernel_table_close(&old);
}

static bool grow(struct kernel_table *table)
{
    struct kernel_table old = *table;
    if (!allocate(table, (old.mask + 1) * 2))
        return false;
    table->taken = old.taken;
    for (const struct kernel_slot *slot = old.slots; slot <= old.slots + old.mask; slot++) {
        if (slot->state)
            *kernel_table_find(table, slot->handle, slot->device) = *slot;
    }
    kernel_table_close(&old);
    return true;
}

bool kernel_table_add(struct kernel_table *table, const void *handle, int32_t device,
                      struct kernel_state *state)
{
    if (table->taken > table->mask / 2 && !grow(table))
        return false;
    *kernel_table_find(table, handle, device) =
        (struct kernel_slot){.handle = handle, .state = state, .device = device};
    table->taken++;
    return true;
}
