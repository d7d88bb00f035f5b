#include "policy/rules/advice.h"

#include <inttypes.h>

#include "policy/device/occupancy.h"

static void judge_warps(int64_t threads, int64_t blocks, struct verdicts *verdicts)
{
    /* A single block is how scalar work is done, and wastes next to nothing. */
    if (threads % WARP_SIZE == 0 || blocks == 1)
        return;
    const int64_t whole = round_up(threads, WARP_SIZE);
    verdict_fix(verdicts_add(verdicts, RULE_PARTIAL_WARP, 0, threads, whole,
                             "a block of %" PRId64 " threads leaves %" PRId64
                             " lanes of its last warp idle",
                             threads, whole - threads),
                "use a multiple of 32 threads, such as %" PRId64, whole);
}

static void judge_occupancy(const struct device *device, const struct kernel_facts *kernel,
                            const struct launch *launch, struct verdicts *verdicts)
{
    static const char *const causes[][2] = {
        [LIMITED_BY_THREADS] = {"threads", "use smaller blocks"},
        [LIMITED_BY_BLOCKS] = {"the number of blocks", "use larger blocks"},
        [LIMITED_BY_REGISTERS] = {"registers", "cap the registers with __launch_bounds__"},
        [LIMITED_BY_SHARED_MEMORY] = {"shared memory",
                                      "use less shared memory, or more threads, a block"},
    };
    if (!known(kernel->static_shared))
        return;
    const int64_t threads = launch_threads(kernel, launch);
    const struct occupancy occupancy = occupancy_of(
        device, threads, kernel->registers, kernel->static_shared + (uint32_t)launch->shared);
    const int64_t warps = occupancy.blocks * divide_up(threads, WARP_SIZE);
    const int64_t most = device->threads_per_sm / WARP_SIZE;
    /* A grid that is resident all at once is not held back by the limit. */
    if (occupancy.blocks <= 0 || warps * 4 >= most ||
        extent_volume(launch->grid) / occupancy.blocks < device->sm_count)
        return;
    verdict_fix(verdicts_add(verdicts, RULE_LOW_OCCUPANCY, 0, warps, most,
                             "%" PRId64 " of a multiprocessor's %" PRId64
                             " warps are resident, limited by %s",
                             warps, most, causes[occupancy.limit][0]),
                "%s", causes[occupancy.limit][1]);
}

void advice_judge_launch(const struct device *device, const struct kernel_facts *kernel,
                         const struct launch *launch, struct verdicts *verdicts)
{
    const int64_t blocks = extent_volume(launch->grid);
    judge_warps(launch_threads(kernel, launch), blocks, verdicts);
    judge_occupancy(device, kernel, launch, verdicts);
    if (blocks > 1 && blocks < device->sm_count)
        verdict_fix(verdicts_add(verdicts, RULE_IDLE_MULTIPROCESSORS, 0, blocks, device->sm_count,
                                 "the grid has %" PRId64 " blocks for %" PRId64 " multiprocessors",
                                 blocks, device->sm_count),
                    "split the work into more blocks, or overlap it with other streams");
}

static bool judge_axis(char axis, int64_t least, int64_t value, int64_t limit,
                       struct verdicts *verdicts)
{
    if (!known(limit) || value <= least || value * 2 < limit || value > limit)
        return false;
    verdict_fix(verdicts_add(verdicts, RULE_GRID_HEADROOM, 0, value, limit,
                             "grid.%c follows the input: it has grown from %" PRId64 " to %" PRId64
                             ", at least half of its limit of %" PRId64,
                             axis, least, value, limit),
                "put this dimension on grid.x before a larger input is refused");
    return true;
}

void advice_judge_growth(const struct device *device, struct extent least, struct extent grid,
                         struct verdicts *verdicts)
{
    if (!judge_axis('y', least.y, grid.y, device->max_grid_y, verdicts))
        judge_axis('z', least.z, grid.z, device->max_grid_z, verdicts);
}

void advice_judge_fp64(const struct device *device, const struct kernel_behaviour *kernel,
                       struct verdicts *verdicts)
{
    /* Below one instruction in a hundred it is the rare path of a float function, such as sinf. */
    if (device->fp64_ratio < 64 || !kernel->fp64_instructions ||
        (uint64_t)kernel->fp64_instructions * 100 < kernel->instructions)
        return;
    verdict_fix(verdicts_add(verdicts, RULE_SLOW_FP64, 0, kernel->fp64_instructions, NO_NUMBER,
                             "%" PRIu32 " of the kernel's %" PRIu32 " instructions are FP64, which "
                             "this device runs at 1/%" PRId64 " of the FP32 rate",
                             kernel->fp64_instructions, kernel->instructions, device->fp64_ratio),
                "use float where it will do, and look for literals without the f suffix");
}
