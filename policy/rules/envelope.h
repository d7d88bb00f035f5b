/*
 * A region of launches of one kernel that break no Launch rule on any of several devices, so that
 * a warm launch needs a few comparisons, however many devices there are. All zeros holds nothing.
 *
 * A Launch rule that depends on the launch must also narrow the envelope, or warm launches skip it.
 * tests/unit/test_envelope.c fails for a rule that does not.
 */
#pragma once

#include "policy/rules/launch.h"

struct envelope {
    struct extent max_grid;
    struct extent max_block;
    uint32_t min_threads, max_threads;
    uint32_t max_shared;
    struct launch_modes modes; /* those of the launch that opened it */
    bool has_clusters;
    bool allows_dependent;
    uint32_t buffer_bytes; /* the one size that an argument buffer may have */
    struct extent cluster; /* with clusters: the one shape that a launch may name, or zeros */
    struct extent unit;    /* with clusters: what the grid must be a multiple of */
};

/* Starts from a launch that is clean on every device. Then narrow it for each of them. */
void envelope_open(struct envelope *envelope, const struct launch *clean);
void envelope_narrow(struct envelope *envelope, const struct launch *clean,
                     const struct device *device, const struct kernel_facts *kernel);

static inline bool extent_within(struct extent extent, struct extent limit)
{
    /* A 0 wraps round to the largest number. */
    return extent.x - 1 < limit.x && extent.y - 1 < limit.y && extent.z - 1 < limit.z;
}

ALWAYS_INLINE bool envelope_holds(const struct envelope *envelope, const struct launch *launch)
{
    const struct extent grid = launch->grid;
    const uint32_t threads = launch->block.x * launch->block.y * launch->block.z;
    if (!extent_within(grid, envelope->max_grid) ||
        !extent_within(launch->block, envelope->max_block) || threads < envelope->min_threads ||
        threads > envelope->max_threads || launch->shared > envelope->max_shared ||
        !launch_modes_equal(launch->modes, envelope->modes) || launch->cooperative ||
        launch->graph_node || (launch->dependent && !envelope->allows_dependent) ||
        (launch->has_buffer && launch->buffer_bytes != envelope->buffer_bytes))
        return false;
    if (LIKELY(!envelope->has_clusters))
        return !extent_given(launch->cluster);
    return extent_equal(launch->cluster, envelope->cluster) && grid.x % envelope->unit.x == 0 &&
           grid.y % envelope->unit.y == 0 && grid.z % envelope->unit.z == 0;
}
