#include "policy/rules/envelope.h"

void envelope_open(struct envelope *envelope, const struct launch *clean)
{
    const bool clustered = extent_given(clean->cluster);
    /* No wider, so that the product of a block's dimensions fits in 32 bits. */
    *envelope = (struct envelope){
        .bounds = {{UINT32_MAX, UINT32_MAX, UINT32_MAX},
                   {1024, 1024, 1024},
                   UINT32_MAX,
                   UINT32_MAX},
        .cluster = clean->cluster,
        .shaped = clustered,
        .block = clean->block,
        .unit = clustered ? clean->cluster : (struct extent){1, 1, 1},
    };
}

/* An unknown limit leaves no room: the rules must be asked, and say that it is unknown. */
static void lower(uint32_t *value, int64_t limit)
{
    *value = (uint32_t)min64(*value, max64(limit, 0));
}

void envelope_narrow(struct envelope *envelope, const struct device *device,
                     const struct kernel_facts *kernel)
{
    lower(&envelope->bounds.max_grid.x, device->max_grid_x);
    lower(&envelope->bounds.max_grid.y, device->max_grid_y);
    lower(&envelope->bounds.max_grid.z, device->max_grid_z);
    lower(&envelope->bounds.max_block.x, device->max_block_x);
    lower(&envelope->bounds.max_block.y, device->max_block_y);
    lower(&envelope->bounds.max_block.z, device->max_block_z);
    lower(&envelope->bounds.max_threads, launch_thread_limit(device, kernel));
    lower(&envelope->bounds.max_shared, launch_shared_limit(device, kernel));
    lower(&envelope->bounds.max_shared, device->shared_opt_in - max64(kernel->static_shared, 0));
    const bool clustered = extent_volume(kernel->required_cluster) > 0;
    if (clustered || extent_given(kernel->required_block))
        envelope->shaped = true;
    if (clustered && !kernel->blocks_are_clusters)
        envelope->unit = kernel->required_cluster;
}

bool envelope_holds(const struct envelope *envelope, const struct launch *launch)
{
    if (!bounds_hold(&envelope->bounds, launch) ||
        !extent_equal(launch->cluster, envelope->cluster))
        return false;
    const struct extent unit = envelope->unit;
    return !envelope->shaped ||
           (extent_equal(launch->block, envelope->block) && launch->grid.x % unit.x == 0 &&
            launch->grid.y % unit.y == 0 && launch->grid.z % unit.z == 0);
}
