#include "policy/rules/envelope.h"

/* An unknown limit leaves no room: the rules must be asked, and say that it is unknown. */
static void lower(uint32_t *value, int64_t limit)
{
    *value = (uint32_t)min64(*value, max64(limit, 0));
}

/* No dimension may be larger than the block's, and their product no smaller. */
static void pin_block(struct envelope *envelope)
{
    struct bounds *bounds = &envelope->bounds;
    const int64_t threads = extent_volume(envelope->block);
    const int64_t above = threads - bounds->min_threads;
    bounds->thread_counts = above >= 0 && above < bounds->thread_counts;
    bounds->min_threads = (uint32_t)threads;
    lower(&bounds->max_block.x, envelope->block.x);
    lower(&bounds->max_block.y, envelope->block.y);
    lower(&bounds->max_block.z, envelope->block.z);
}

void envelope_open(struct envelope *envelope, const struct launch *clean)
{
    const bool clustered = extent_given(clean->cluster);
    /* No wider, so that the product of a block's dimensions fits in 32 bits. */
    *envelope = (struct envelope){
        .bounds = {.max_grid = {UINT32_MAX, UINT32_MAX, UINT32_MAX},
                   .max_block = {1024, 1024, 1024},
                   .min_threads = 1,
                   .thread_counts = UINT32_MAX,
                   .max_shared = UINT32_MAX},
        .cluster = clean->cluster,
        .unit = clustered ? clean->cluster : (struct extent){1, 1, 1},
        .block = clean->block,
    };
    if (clustered)
        pin_block(envelope);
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
    lower(&envelope->bounds.thread_counts,
          launch_thread_limit(device, kernel) - envelope->bounds.min_threads + 1);
    lower(&envelope->bounds.max_shared, launch_shared_limit(device, kernel));
    lower(&envelope->bounds.max_shared, device->shared_opt_in - max64(kernel->static_shared, 0));
    const bool clustered = extent_volume(kernel->required_cluster) > 0;
    if (clustered || extent_given(kernel->required_block))
        pin_block(envelope);
    if (clustered && !kernel->blocks_are_clusters)
        envelope->unit = kernel->required_cluster;
}

bool envelope_is_plain(const struct envelope *envelope)
{
    return !extent_given(envelope->cluster) && extent_volume(envelope->unit) == 1;
}
