#include "shim/preload/calls/slots.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_PLACES = 16,
    MANY_KERNELS = 1024
};

/* One block: the table, room for all of its slots to overflow into, and the trail. */
static bool make_room(struct slots *slots, size_t places)
{
    const size_t size = (places * 2 + 1) * sizeof(struct slot);
    struct slot *block = aligned_alloc(_Alignof(struct slot), size);
    if (!block)
        return false;
    memset(block, 0, size);
    *slots =
        (struct slots){.table = block, .mask = places - 1, .trail = block + places + places / 2};
    return true;
}

bool slots_open(struct slots *slots)
{
    return make_room(slots, FIRST_PLACES);
}

void slots_close(struct slots *slots)
{
    free(slots->table);
}

void slots_clear(struct slots *slots)
{
    /* From the last, so that each is still found past the ones that were there before it. */
    while (slots->taken) {
        struct slot *slot = &slots->trail[--slots->taken];
        *slots_find(slots, slot->handle, slot->device) = (struct slot){0};
        *slot = (struct slot){0};
    }
    slots->expected = NULL;
}

static void put(struct slots *slots, const struct slot *slot)
{
    *slots_find(slots, slot->handle, slot->device) = *slot;
}

static bool grow(struct slots *slots)
{
    struct slots old = *slots;
    if (!make_room(slots, (old.mask + 1) * 2))
        return false;
    slots->taken = old.taken;
    memcpy(slots->trail, old.trail, old.taken * sizeof *old.trail);
    for (size_t i = 0; i < old.taken; i++)
        put(slots, &old.trail[i]);
    slots_close(&old);
    return true;
}

bool slots_add(struct slots *slots, const void *handle, int32_t device, struct sight *sight)
{
    if (slots->taken > slots->mask / 2 && !grow(slots))
        return false;
    struct slot *slot = &slots->trail[slots->taken];
    *slot = (struct slot){handle, sight, device, .order = (uint32_t)slots->taken};
    put(slots, slot);
    if (slots->taken++) {
        slot[-1].follower = slots_tag(handle);
        put(slots, &slot[-1]);
    }
    slots->expected = slots->taken >= MANY_KERNELS ? slot + 1 : NULL;
    return true;
}

void slots_set_bounds(struct slots *slots, const void *handle, int32_t device, struct bounds bounds)
{
    struct slot *slot = slots_find(slots, handle, device);
    slot->bounds = bounds;
    slots->trail[slot->order].bounds = bounds;
}
