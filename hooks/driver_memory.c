#include "hooks/hook.h"
#include "shim/preload/calls/allocation.h"
#include "shim/preload/calls/world.h"

/* `start` is read only after a success: a failed call leaves its outputs undefined. */
#define ALLOCATE(allocation, forward, start)                                                       \
    ({                                                                                             \
        CUresult status;                                                                           \
        if (allocation_before(&(allocation))) {                                                    \
            status = (forward);                                                                    \
            status = allocation_after(&(allocation), status, status ? 0 : (uint64_t)(start));      \
        } else {                                                                                   \
            status = (allocation).call.refusal;                                                    \
        }                                                                                          \
        status;                                                                                    \
    })

CUresult on_alloc(CUdeviceptr *out, size_t size)
{
    DRIVER_HOOK(on_alloc);
    struct allocation_call call = {made, MEMORY_DEVICE, .size = size};
    return ALLOCATE(call, real(out, size), *out);
}

CUresult on_alloc_pitched(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                          unsigned int element)
{
    DRIVER_HOOK(on_alloc_pitched);
    struct allocation_call call = {made, MEMORY_DEVICE, .size = allocation_area(width, height)};
    if (!allocation_before(&call))
        return call.call.refusal;
    const CUresult status = real(out, pitch, width, height, element);
    if (status == CUDA_SUCCESS)
        call.size = allocation_area(*pitch, height);
    return allocation_after(&call, status, status ? 0 : *out);
}

CUresult on_alloc_managed(CUdeviceptr *out, size_t size, unsigned int flags)
{
    DRIVER_HOOK(on_alloc_managed);
    struct allocation_call call = {made, MEMORY_MANAGED, .size = size};
    return ALLOCATE(call, real(out, size, flags), *out);
}

CUresult on_alloc_async(CUdeviceptr *out, size_t size, CUstream stream)
{
    DRIVER_HOOK(on_alloc_async);
    struct allocation_call call = {made, MEMORY_DEVICE, SOURCE_STREAM, size, .stream = stream};
    return ALLOCATE(call, real(out, size, stream), *out);
}

CUresult on_alloc_from_pool(CUdeviceptr *out, size_t size, CUmemoryPool pool, CUstream stream)
{
    DRIVER_HOOK(on_alloc_from_pool);
    struct allocation_call call = {made, MEMORY_DEVICE, SOURCE_POOL, size, .stream = stream};
    return ALLOCATE(call, real(out, size, pool, stream), *out);
}

CUresult on_alloc_host(void **out, size_t size)
{
    DRIVER_HOOK(on_alloc_host);
    struct allocation_call call = {made, MEMORY_PINNED, .size = size};
    return ALLOCATE(call, real(out, size), *out);
}

CUresult on_alloc_host_flags(void **out, size_t size, unsigned int flags)
{
    DRIVER_HOOK(on_alloc_host_flags);
    struct allocation_call call = {made, MEMORY_PINNED, .size = size};
    return ALLOCATE(call, real(out, size, flags), *out);
}

CUresult on_register_host(void *start, size_t size, unsigned int flags)
{
    DRIVER_HOOK(on_register_host);
    struct allocation_call call = {made, MEMORY_PINNED, .size = size};
    return ALLOCATE(call, real(start, size, flags), start);
}

CUresult on_physical_create(CUmemGenericAllocationHandle *out, size_t size,
                            const CUmemAllocationProp *where, unsigned long long flags)
{
    DRIVER_HOOK(on_physical_create);
    const bool on_gpu = where && where->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    struct allocation_call call = {made, on_gpu ? MEMORY_DEVICE : MEMORY_PINNED, SOURCE_PHYSICAL,
                                   size, .device = on_gpu ? where->location.id : 0};
    return ALLOCATE(call, real(out, size, where, flags), *out);
}

CUresult on_physical_release(CUmemGenericAllocationHandle handle)
{
    WATCHING_HOOK(on_physical_release);
    if (call.watched)
        blocks_release_physical(handle);
    return call_leave(&call, real(handle));
}

CUresult on_map(CUdeviceptr address, size_t size, size_t offset,
                CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    WATCHING_HOOK(on_map);
    const CUresult status = real(address, size, offset, handle, flags);
    if (call.watched && status == CUDA_SUCCESS && !blocks_map(address, size, handle))
        world_out_of_memory();
    return call_leave(&call, status);
}

CUresult on_unmap(CUdeviceptr address, size_t size)
{
    WATCHING_HOOK(on_unmap);
    const CUresult status = real(address, size);
    if (call.watched && status == CUDA_SUCCESS)
        blocks_unmap(address, size);
    return call_leave(&call, status);
}

CUresult on_free(CUdeviceptr address)
{
    DRIVER_HOOK(on_free);
    struct free_call call = {.call = made};
    free_before(&call, address);
    return free_after(&call, real(address));
}

CUresult on_free_async(CUdeviceptr address, CUstream stream)
{
    DRIVER_HOOK(on_free_async);
    struct free_call call = {.call = made};
    free_before(&call, address);
    return free_after(&call, real(address, stream));
}

CUresult on_free_host(void *address)
{
    DRIVER_HOOK(on_free_host);
    struct free_call call = {.call = made};
    free_before(&call, (uintptr_t)address);
    return free_after(&call, real(address));
}

#define MIGRATE(migration, forward)                                                                \
    (migration_before(&(migration)) ? migration_after(&(migration), (forward))                     \
                                    : (migration).call.refusal)

static int32_t gpu_at(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

/* The other kinds of advice ignore the device that they are given. */
static int32_t advised_gpu(CUmem_advise advice, int32_t device)
{
    const bool places =
        advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice == CU_MEM_ADVISE_SET_ACCESSED_BY;
    return places ? device : CU_DEVICE_CPU;
}

CUresult on_prefetch_v1(CUdeviceptr address, size_t size, CUdevice device, CUstream stream)
{
    DRIVER_HOOK(on_prefetch_v1);
    struct migration_call call = {made, device, true};
    return MIGRATE(call, real(address, size, device, stream));
}

CUresult on_prefetch(CUdeviceptr address, size_t size, CUmemLocation location, unsigned int flags,
                     CUstream stream)
{
    DRIVER_HOOK(on_prefetch);
    struct migration_call call = {made, gpu_at(location), true};
    return MIGRATE(call, real(address, size, location, flags, stream));
}

CUresult on_advise_v1(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device)
{
    DRIVER_HOOK(on_advise_v1);
    struct migration_call call = {made, advised_gpu(advice, device), false};
    return MIGRATE(call, real(address, size, advice, device));
}

CUresult on_advise(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location)
{
    DRIVER_HOOK(on_advise);
    struct migration_call call = {made, advised_gpu(advice, gpu_at(location)), false};
    return MIGRATE(call, real(address, size, advice, location));
}
