/*
 * A region of launches of one kernel that break no Launch rule on any of several devices, so that
 * a warm launch needs a few comparisons, however many devices there are. All zeros holds nothing.
 */
#pragma once

#include "policy/rules/launch.h"

struct envelope {
    struct extent max_grid;
    struct extent max_block;
    uint32_t max_threads;
    uint32_t max_shared;
    struct extent cluster; /* the one shape that a launch may name */
    bool shaped;           /* whether the next two apply */
    struct extent block;   /* the one block allowed */
    struct extent unit;    /* what the grid must be a multiple of */
};

/* Starts from a launch that is clean on every device. Then narrow it for each of them. */
void envelope_open(struct envelope *envelope, const struct launch *clean);
void envelope_narrow(struct envelope *envelope, const struct device *device,
                     const struct kernel_facts *kernel);

bool envelope_holds_shape(const struct envelope *envelope, const struct launch *launch);

/* Subtracting 1 makes a dimension of 0 too large. */
static inline bool extent_within(struct extent extent, struct extent limit)
{
    return extent.x - 1 < limit.x && extent.y - 1 < limit.y && extent.z - 1 < limit.z;
}

static inline bool envelope_holds(const struct envelope *envelope, const struct launch *launch)
{
    const struct extent block = launch->block;
    return extent_within(launch->grid, envelope->max_grid) &&
           extent_within(block, envelope->max_block) &&
           block.x * block.y * block.z <= envelope->max_threads &&
           launch->shared <= envelope->max_shared && !launch->cooperative &&
           (envelope->shaped ? envelope_holds_shape(envelope, launch)
                             : !extent_given(launch->cluster));
}
