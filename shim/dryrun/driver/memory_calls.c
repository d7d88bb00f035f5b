/* The calls that allocate, register and free memory at once, outside any stream. */
#include "shim/dryrun/driver/capture.h"
#include "shim/dryrun/driver/memory.h"

static CUresult allocate(enum memory_kind kind, size_t size, uint32_t flags, CUdeviceptr *address)
{
    SCOPED_LOCK guard = driver_lock();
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
    SCOPED_LOCK guard = driver_lock();
    if (driver_ready() || !address)
        return driver_ready();
    struct allocation *allocation;
    const CUresult status = allocation_freeable(address, &allocation)
                                ?: require(allocation->charged || allocation->origin != ORIGIN_GRAPH) ?: capture_forbid_unsafe();
    if (!status)
        allocation_free(allocation);
    return status;
}

CUresult cuMemFreeHost(void *pointer)
{
    SCOPED_LOCK guard = driver_lock();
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
    SCOPED_LOCK guard = driver_lock();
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
    SCOPED_LOCK guard = driver_lock();
    struct allocation *found = allocation_from((uintptr_t)pointer);
    if (driver_ready() || !found || found->origin != ORIGIN_REGISTERED)
        return driver_ready() ?: CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    object_destroy(found);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total)
{
    SCOPED_LOCK guard = driver_lock();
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
