#include "shim/dryrun/driver/memory.h"

#include <search.h>

#include "shim/dryrun/driver/capture.h"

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
    return kind == MEMORY_DEVICE ? (uint64_t)round_up((int64_t)size, ALLOCATION_ALIGNMENT) : 0;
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
    if (beyond_addresses || (known(total) && gpu->used + footprint(kind, size) > (uint64_t)total))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return CUDA_SUCCESS;
}

void memory_charge(struct gpu *gpu, enum memory_kind kind, size_t size)
{
    gpu->used += footprint(kind, size);
}

void memory_refund(struct gpu *gpu, enum memory_kind kind, size_t size)
{
    gpu->used -= footprint(kind, size);
}

void allocation_set_charged(struct allocation *allocation, bool charged)
{
    if (allocation->charged != charged)
        (charged ? memory_charge : memory_refund)(allocation->gpu, allocation->kind,
                                                  allocation->size);
    allocation->charged = charged;
}

static void release_allocation(void *object)
{
    struct allocation *allocation = object;
    if (!allocation->size)
        return;
    tdelete(allocation, &tree, compare_ranges);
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

static struct allocation *allocation_from(CUdeviceptr address)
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

static CUresult allocate(enum memory_kind kind, size_t size, uint32_t flags, CUdeviceptr *address)
{
    LOCKED;
    struct context *context;
    struct allocation *allocation;
    const CUresult status =
        context_current(&context)
            ?: require(address && size)
            ?: capture_forbid_unsafe()
            ?: allocation_new(context, context->gpu, kind, ORIGIN_ALLOCATED, size, &allocation);
    if (status)
        return status;
    allocation->flags = flags;
    *address = allocation_address(allocation);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    return allocate(MEMORY_DEVICE, size, 0, address);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                            unsigned int element)
{
    if (!pitch || (element != 4 && element != 8 && element != 16))
        return CUDA_ERROR_INVALID_VALUE;
    const size_t padded = width + -width % ALLOCATION_ALIGNMENT;
    size_t size;
    if (padded < width || __builtin_mul_overflow(padded, height, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *pitch = padded;
    return allocate(MEMORY_DEVICE, size, 0, address);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned int flags)
{
    return require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST)
               ?: allocate(MEMORY_MANAGED, size, flags, address);
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned int flags)
{
    CUdeviceptr address = 0;
    const CUresult status = require(pointer && flags < 8)
                                ?: size ? allocate(MEMORY_PINNED, size, flags, &address)
                                        : CUDA_SUCCESS;
    if (!status)
        *pointer = (void *)(uintptr_t)address;
    return status;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    LOCKED;
    if (driver_ready() || !address)
        return driver_ready();
    struct allocation *allocation;
    const CUresult status = allocation_freeable(address, &allocation)
                                ?: require(allocation->charged) ?: capture_forbid_unsafe();
    if (!status)
        allocation_free(allocation);
    return status;
}

CUresult cuMemFreeHost(void *pointer)
{
    LOCKED;
    if (driver_ready() || !pointer)
        return driver_ready();
    struct allocation *found = allocation_from((uintptr_t)pointer);
    const CUresult status =
        require(found && found->kind == MEMORY_PINNED && found->origin == ORIGIN_ALLOCATED)
            ?: capture_forbid_unsafe();
    if (!status)
        object_destroy(found);
    return status;
}

CUresult cuMemHostRegister_v2(void *pointer, size_t size, unsigned int flags)
{
    LOCKED;
    struct context *context;
    struct allocation *allocation;
    CUresult status = context_current(&context)
                          ?: require(pointer && size && flags < 16 && size <= INT64_MAX)
                          ?: memory_admit(context->gpu, MEMORY_PINNED, size);
    if (status)
        return status;
    status = allocation_enter(context, context->gpu, MEMORY_PINNED, ORIGIN_REGISTERED, pointer,
                              size, &allocation);
    if (!status)
        allocation->flags = flags;
    return status == CUDA_ERROR_INVALID_VALUE ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : status;
}

CUresult cuMemHostUnregister(void *pointer)
{
    LOCKED;
    struct allocation *found = allocation_from((uintptr_t)pointer);
    if (driver_ready() || !found || found->origin != ORIGIN_REGISTERED)
        return driver_ready() ?: CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    object_destroy(found);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total)
{
    LOCKED;
    struct context *context;
    const CUresult status = context_current(&context);
    if (status)
        return status;
    const struct gpu *gpu = context->gpu;
    if (available)
        *available = (size_t)max64(gpu->shown.total_memory - (int64_t)gpu->used, 0);
    if (total)
        *total = (size_t)gpu->shown.total_memory;
    return CUDA_SUCCESS;
}
