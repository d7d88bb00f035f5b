/* The Launch rules one by one, for launch_judge.c to put in the driver's order. */
#pragma once

#include <cuda.h>
#include <inttypes.h>

#include "policy/rules/launch.h"

struct launch_case {
    const struct device *device;
    const struct kernel_facts *kernel;
    const struct launch *launch;
    const struct launch_place *place;
};

static inline int64_t launch_sm_count(const struct launch_case *at)
{
    return known(at->place->sm_count) ? at->place->sm_count : at->device->sm_count;
}

/* Each returns false if it added an error. */
typedef bool launch_rule(const struct launch_case *at, struct verdicts *verdicts);

launch_rule rule_empty_block, rule_empty_grid, rule_grid_too_large, rule_block_too_large,
    rule_launch_bounds, rule_registers;
launch_rule rule_shared_truncated, rule_shared_memory, rule_kernel_memory, rule_parameters;
launch_rule rule_cluster_zero, rule_cluster_unsupported, rule_cluster_shape, rule_cluster_allowed,
    rule_cluster_fits, rule_cluster_preferred, rule_cooperative_unsupported,
    rule_cooperative_too_large;
launch_rule rule_parameter_size, rule_cooperative_required, rule_blocks_not_resident,
    rule_dependent_launch, rule_index_overflow;

/* For printf: "(%u, %u, %u)". */
#define EXTENT_FORMAT "(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")"
#define EXTENT_VALUES(extent) (extent).x, (extent).y, (extent).z

static inline uint32_t extent_axis(struct extent extent, size_t axis)
{
    return axis == 0 ? extent.x : axis == 1 ? extent.y : extent.z;
}
