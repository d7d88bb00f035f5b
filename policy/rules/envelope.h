/*
 * A region of launches of one kernel that break no Launch rule on any of several devices, so that
 * a warm launch needs a few comparisons, however many devices there are. All zeros holds nothing.
 */
#pragma once

#include "policy/rules/launch.h"

struct bounds {
    struct extent max_grid;
    struct extent max_block;
    uint32_t max_threads;
    uint32_t max_shared;
};

struct envelope {
    struct bounds bounds;
    struct extent cluster; /* the one shape that a launch may name */
    bool shaped;           /* whether the next two apply */
    struct extent block;   /* the one block allowed */
    struct extent unit;    /* what the grid must be a multiple of */
};

/* Starts from a launch that is clean on every device. Then narrow it for each of them. */
void envelope_open(struct envelope *envelope, const struct launch *clean);
void envelope_narrow(struct envelope *envelope, const struct device *device,
                     const struct kernel_facts *kernel);

bool envelope_holds(const struct envelope *envelope, const struct launch *launch);

/* Subtracting 1 makes a dimension of 0 too large. */
static inline bool extent_within(struct extent extent, struct extent limit)
{
    return extent.x - 1 < limit.x && extent.y - 1 < limit.y && extent.z - 1 < limit.z;
}

/* For an envelope that is not `shaped`, and a launch that names no cluster, this is all of it. */
static inline bool bounds_hold(const struct bounds *bounds, const struct launch *launch)
{
    const struct extent block = launch->block;
    return extent_within(launch->grid, bounds->max_grid) &&
           extent_within(block, bounds->max_block) &&
           block.x * block.y * block.z <= bounds->max_threads &&
           launch->shared <= bounds->max_shared && !launch->cooperative && !launch->graph_node;
}
