#include "shim/dryrun/driver/memory.h"

#include <search.h>

#include "shim/dryrun/driver/account.h"
#include "shim/dryrun/driver/graph_memory.h"
#include "shim/dryrun/driver/pieces.h"

static void *tree;

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
    const struct allocation *a = left, *b = right;
    const uintptr_t from_a = (uintptr_t)a->base, from_b = (uintptr_t)b->base;
    if (from_a < from_b)
        return from_b - from_a < a->size ? 0 : -1;
    return from_a - from_b < b->size ? 0 : 1;
}

struct allocation *allocation_at(CUdeviceptr address)
{
    const struct allocation key = {.base = (uint8_t *)(uintptr_t)address, .size = 1};
    struct allocation *const *found = tfind(&key, &tree, compare_ranges);
    return found ? *found : NULL;
}

bool memory_covers(CUdeviceptr address, size_t size)
{
    for (bool first = true;; first = false) {
        const struct allocation *allocation = allocation_at(address);
        if (!allocation || (allocation->origin == ORIGIN_MAPPED ? !allocation->flags : !first))
            return false;
        const size_t rest = allocation->size - (address - allocation_address(allocation));
        if (size <= rest || allocation->origin != ORIGIN_MAPPED)
            return size <= rest;
        address += rest;
        size -= rest;
    }
}

static uint64_t footprint(enum memory_kind kind, size_t size)
{
    return kind == MEMORY_DEVICE ? account_footprint(size) : 0;
}

CUresult memory_admit(const struct gpu *gpu, enum memory_kind kind, size_t size)
{
    struct verdicts *verdicts = driver_verdicts();
    memory_judge_request(gpu->profile, kind, size, verdicts);
    const CUresult status = (CUresult)verdicts_status(verdicts);
    if (status)
        return status;
    const int64_t total = gpu->profile->total_memory;
    const bool beyond_addresses = size >> 47;
    if (beyond_addresses || (kind == MEMORY_DEVICE && known(total) &&
                             gpu->used + footprint(kind, size) > (uint64_t)total))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return CUDA_SUCCESS;
}

void memory_charge(struct gpu *gpu, enum memory_kind kind, size_t size)
{
    account_charge(gpu, footprint(kind, size));
}

void memory_refund(struct gpu *gpu, enum memory_kind kind, size_t size)
{
    account_refund(gpu, footprint(kind, size));
}

void allocation_set_charged(struct allocation *allocation, bool charged)
{
    if (allocation->charged != charged)
        (charged ? memory_charge : memory_refund)(allocation->gpu, allocation->kind,
                                                  allocation->size);
    if (allocation->charged != charged && allocation->origin == ORIGIN_GRAPH)
        graph_memory_count(allocation->gpu, allocation->size, charged);
    allocation->charged = charged;
}

static void release_allocation(void *object)
{
    struct allocation *allocation = object;
    if (!allocation->size)
        return;
    tdelete(allocation, &tree, compare_ranges);
    pieces_remove(allocation_address(allocation),
                  allocation_address(allocation) + allocation->size);
    allocation_set_charged(allocation, false);
    if (allocation->undo)
        allocation->undo(allocation);
    else
        backing_give_back(allocation->backing, allocation->base, allocation->size);
    free(allocation->hints);
}

CUresult allocation_enter(void *owner, struct gpu *gpu, enum memory_kind kind, enum origin origin,
                          uint8_t *base, size_t size, struct allocation **result)
{
    struct allocation *allocation =
        object_new(OBJECT_ALLOCATION, sizeof *allocation, owner, release_allocation);
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation->base = base;
    allocation->size = size;
    allocation->kind = kind;
    allocation->origin = origin;
    allocation->backing = BACKING_FOREIGN;
    allocation->gpu = gpu;
    struct allocation *const *entered = tsearch(allocation, &tree, compare_ranges);
    if (entered && *entered == allocation) {
        *result = allocation;
        return CUDA_SUCCESS;
    }
    allocation->size = 0;
    object_destroy(allocation);
    return entered ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult allocation_new(void *owner, struct gpu *gpu, enum memory_kind kind, enum origin origin,
                        size_t size, struct allocation **allocation)
{
    const CUresult status = memory_admit(gpu, kind, size);
    if (status)
        return status;
    const enum backing backing = backing_for(size);
    uint8_t *base = backing_take(backing, size);
    if (!base)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (allocation_enter(owner, gpu, kind, origin, base, size, allocation)) {
        backing_give_back(backing, base, size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    (*allocation)->backing = backing;
    allocation_set_charged(*allocation, true);
    return CUDA_SUCCESS;
}

struct allocation *allocation_from(CUdeviceptr address)
{
    struct allocation *allocation = allocation_at(address);
    return allocation && allocation_address(allocation) == address ? allocation : NULL;
}

CUresult allocation_freeable(CUdeviceptr address, struct allocation **result)
{
    const struct allocation *found = *result = allocation_from(address);
    return require(found && (found->origin == ORIGIN_POOL || found->origin == ORIGIN_GRAPH ||
                             (found->origin == ORIGIN_ALLOCATED && found->kind != MEMORY_PINNED)));
}

void allocation_free(struct allocation *allocation)
{
    if (allocation->holders)
        allocation_set_charged(allocation, false);
    else
        object_destroy(allocation);
}
