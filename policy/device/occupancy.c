#include "policy/device/occupancy.h"

static bool knows_registers(const struct device *device, int64_t registers)
{
    return known(registers) && device->register_unit > 0 && device->sm_partitions > 0 &&
           known(device->registers_per_block);
}

static int64_t warp_registers(const struct device *device, int64_t registers)
{
    return round_up(max64(registers, 1) * WARP_SIZE, device->register_unit);
}

/* 6.0 has two partitions, but refuses a block that would not fit the four of 6.1. */
static int64_t block_partitions(const struct device *device)
{
    return device->arch == 60 ? 4 : device->sm_partitions;
}

int64_t occupancy_block_registers(const struct device *device, int64_t threads, int64_t registers)
{
    if (!knows_registers(device, registers))
        return UNKNOWN;
    const int64_t warps = round_up(divide_up(threads, WARP_SIZE), block_partitions(device));
    return warps * warp_registers(device, registers);
}

int64_t occupancy_largest_block(const struct device *device, int64_t registers)
{
    if (!knows_registers(device, registers))
        return UNKNOWN;
    const int64_t warps = device->registers_per_block / warp_registers(device, registers);
    return (warps - warps % block_partitions(device)) * WARP_SIZE;
}

static int64_t blocks_by_registers(const struct device *device, int64_t threads, int64_t registers)
{
    if (threads > occupancy_largest_block(device, registers))
        return 0;
    const int64_t partition_warps =
        device->registers_per_sm / device->sm_partitions / warp_registers(device, registers);
    return partition_warps * device->sm_partitions / divide_up(threads, WARP_SIZE);
}

static int64_t blocks_by_shared(const struct device *device, int64_t shared)
{
    if (shared > device->shared_opt_in)
        return 0;
    const int64_t taken = round_up(shared + device->shared_reserved, device->shared_unit);
    return taken ? device->shared_per_sm / taken : INT64_MAX;
}

static void lower(struct occupancy *occupancy, int64_t blocks, enum occupancy_limit limit)
{
    if (blocks < occupancy->blocks)
        *occupancy = (struct occupancy){blocks, limit};
}

struct occupancy occupancy_of(const struct device *device, int64_t threads, int64_t registers,
                              int64_t shared)
{
    if (threads <= 0 || !knows_registers(device, registers) || !known(shared) ||
        !known(device->threads_per_sm) || !known(device->blocks_per_sm) ||
        !known(device->registers_per_sm) || !known(device->shared_per_sm) ||
        !known(device->shared_opt_in) || !known(device->shared_reserved) ||
        device->shared_unit <= 0)
        return (struct occupancy){UNKNOWN, LIMITED_BY_THREADS};
    if (known(device->threads_per_block) && threads > device->threads_per_block)
        return (struct occupancy){0, LIMITED_BY_THREADS};

    struct occupancy occupancy = {device->threads_per_sm / round_up(threads, WARP_SIZE),
                                  LIMITED_BY_THREADS};
    lower(&occupancy, device->blocks_per_sm, LIMITED_BY_BLOCKS);
    lower(&occupancy, blocks_by_registers(device, threads, registers), LIMITED_BY_REGISTERS);
    lower(&occupancy, blocks_by_shared(device, shared), LIMITED_BY_SHARED_MEMORY);
    return occupancy;
}

/*
 * A cluster runs within one group of SMs, each block on an SM of its own. These groups give every
 * answer of an H100 SXM's driver. Its other 8 SMs stand in pairs.
 */
static const int64_t hopper_groups[] = {18, 18, 16, 16, 16, 16, 16, 8};

enum {
    HOPPER_SMS = 132,
    SM_PAIR = 2,
    HOPPER_CLUSTERED_BLOCKS = 8 /* on one SM */
};

bool occupancy_knows_clusters(const struct device *device, int64_t sm_count, int64_t size)
{
    return device->arch == 90 && (size <= SM_PAIR || sm_count == HOPPER_SMS);
}

int64_t occupancy_clusters(const struct device *device, int64_t sm_count, int64_t each,
                           int64_t size)
{
    if (device->arch == 90)
        each = min64(each, HOPPER_CLUSTERED_BLOCKS);
    if (size <= SM_PAIR || !occupancy_knows_clusters(device, sm_count, size))
        return sm_count * each / size;
    int64_t clusters = 0;
    for (size_t i = 0; i < COUNT_OF(hopper_groups); i++)
        clusters += hopper_groups[i] >= size ? hopper_groups[i] * each / size : 0;
    return clusters;
}
