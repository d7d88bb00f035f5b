#include "shim/dryrun/driver/account.h"

#include "shim/dryrun/driver/backing.h"

#pragma weak cuvet_dry_run_peak

enum {
    MIB = 1 << 20,
    LARGE_PAGE = 2 * MIB,
    CONTEXT_BYTES = 26 * MIB,
    CONTEXT_BYTES_PER_THREAD = 916,
    MODULE_BYTES = 128 << 10,
    STREAM_BYTES = 560 << 10
};

/* Small allocations share a large page. Others take whole ones. */
uint64_t account_footprint(size_t size)
{
    return (uint64_t)round_up((int64_t)size, size > MIB ? LARGE_PAGE : ALLOCATION_ALIGNMENT);
}

void account_charge(struct gpu *gpu, uint64_t bytes)
{
    gpu->used += bytes;
    if (gpu->used <= gpu->peak)
        return;
    gpu->peak = gpu->used;
    if (cuvet_dry_run_peak)
        cuvet_dry_run_peak(gpu->peak, gpu->overhead, gpu->profile->total_memory);
}

void account_refund(struct gpu *gpu, uint64_t bytes)
{
    gpu->used -= bytes;
}

void account_set_overhead(struct gpu *gpu, uint64_t *share, uint64_t bytes)
{
    account_refund(gpu, *share);
    gpu->overhead = gpu->overhead - *share + bytes;
    *share = bytes;
    account_charge(gpu, bytes);
}

/* The driver reserves a stack for every thread that the device can hold at once. */
uint64_t account_context_overhead(const struct gpu *gpu, const struct context_use *use,
                                  const size_t *limits)
{
    static const uint64_t import_bytes_per_thread[] = {
        [IMPORTS_PRINTF] = 240, [IMPORTS_ASSERT] = 352, [IMPORTS_MALLOC] = 536};
    const uint64_t threads = (uint64_t)(gpu->shown.sm_count * gpu->shown.threads_per_sm);
    const uint64_t per_thread = CONTEXT_BYTES_PER_THREAD + limits[CU_LIMIT_STACK_SIZE] +
                                import_bytes_per_thread[use->imports];
    const uint64_t heap = use->imports == IMPORTS_MALLOC ? limits[CU_LIMIT_MALLOC_HEAP_SIZE] : 0;
    const uint64_t capacity = (uint64_t)gpu->shown.total_memory;
    return CONTEXT_BYTES + threads * per_thread + (heap < capacity ? heap : capacity) +
           use->modules * MODULE_BYTES + use->most_streams * STREAM_BYTES;
}
