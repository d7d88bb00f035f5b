/*
 * A region of launches of one kernel that break no Launch rule on any of several devices, so that
 * a warm launch needs a few comparisons, however many devices there are. All zeros holds nothing.
 */
#pragma once

#include "policy/rules/launch.h"

struct bounds {
    struct extent max_grid;
    struct extent max_block;
    uint32_t min_threads;
    uint32_t thread_counts; /* how many are allowed, from min_threads up */
    uint32_t max_shared;
};

struct envelope {
    struct bounds bounds;
    struct extent cluster; /* the one shape that a launch may name */
    struct extent unit;    /* what the grid must be a multiple of */
    struct extent block;   /* the clean launch's: the only one allowed, for some kernels */
};

/* Starts from a launch that is clean on every device. Then narrow it for each of them. */
void envelope_open(struct envelope *envelope, const struct launch *clean);
void envelope_narrow(struct envelope *envelope, const struct device *device,
                     const struct kernel_facts *kernel);

/* Whether, for a launch that names no cluster, its bounds are all of it. */
bool envelope_is_plain(const struct envelope *envelope);

/* Each subtraction makes what is too small too large. */
ALWAYS_INLINE bool bounds_hold(const struct bounds *bounds, const struct launch *launch)
{
    const struct extent grid = launch->grid;
    const struct extent block = launch->block;
    return grid.x - 1 < bounds->max_grid.x && grid.y - 1 < bounds->max_grid.y &&
           grid.z - 1 < bounds->max_grid.z && block.x <= bounds->max_block.x &&
           block.y <= bounds->max_block.y && block.z <= bounds->max_block.z &&
           block.x * block.y * block.z - bounds->min_threads < bounds->thread_counts &&
           launch->shared <= bounds->max_shared && !launch->cooperative && !launch->graph_node;
}

ALWAYS_INLINE bool envelope_holds(const struct envelope *envelope, const struct launch *launch)
{
    const struct extent *unit = &envelope->unit;
    return bounds_hold(&envelope->bounds, launch) &&
           extent_equal(launch->cluster, envelope->cluster) && launch->grid.x % unit->x == 0 &&
           launch->grid.y % unit->y == 0 && launch->grid.z % unit->z == 0;
}
