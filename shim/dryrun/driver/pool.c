/* Stream-ordered allocation. A pool keeps nothing back, so what it reserves is what is in use. */
#include "shim/dryrun/driver/capture.h"
#include "shim/dryrun/driver/ipc.h"
#include "shim/dryrun/driver/memory.h"
#include "shim/dryrun/driver/submit.h"

struct pool {
    struct object object;
    CUmemPoolProps properties;
    bool is_default;
    uint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
    uint64_t reachable; /* a bit for each device that was given access */
};

static CUresult new_pool(const CUmemPoolProps *properties, struct pool **result)
{
    struct gpu *gpu;
    const CUresult status =
        gpu_at(properties->location, &gpu) ?: require(properties->allocType != 0);
    if (status || (gpu && !gpu->shown.memory_pools))
        return status ?: CUDA_ERROR_NOT_SUPPORTED;
    struct pool *pool = *result = object_new(OBJECT_POOL, sizeof *pool, NULL, NULL);
    if (!pool)
        return CUDA_ERROR_OUT_OF_MEMORY;
    pool->properties = *properties;
    pool->reachable = gpu ? UINT64_C(1) << gpu->ordinal % 64 : 0;
    for (size_t i = 1; i < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; i++)
        pool->attributes[i] = 1;
    return CUDA_SUCCESS;
}

static CUresult find_pool(CUmemoryPool handle, struct pool **pool)
{
    *pool = object_find(handle, OBJECT_POOL);
    return driver_ready() ?: require(*pool);
}

static CUresult pool_of(CUdevice device, bool current, CUmemoryPool *handle)
{
    struct gpu *gpu;
    CUresult status = gpu_find(device, &gpu) ?: require(handle);
    if (status)
        return status;
    if (!gpu->default_pool) {
        const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                           .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
        status = new_pool(&properties, &gpu->default_pool);
        if (status)
            return status;
        gpu->default_pool->is_default = true;
    }
    void *chosen = current ? weak_find(gpu->current_pool, OBJECT_POOL) : NULL;
    *handle = chosen ?: gpu->default_pool;
    return CUDA_SUCCESS;
}

static void count_use(struct pool *pool, uint64_t used)
{
    uint64_t *attributes = pool->attributes;
    attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] = used;
    attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] = used;
    if (attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH] < used)
        attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH] = used;
    if (attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] < used)
        attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] = used;
}

static void return_to_pool(struct allocation *allocation)
{
    struct pool *pool = weak_find(allocation->source, OBJECT_POOL);
    if (pool)
        count_use(pool, pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] - allocation->size);
    backing_give_back(allocation->backing, allocation->base, allocation->size);
}

static CUresult allocate(struct pool *pool, const struct stream *stream, size_t size,
                         CUdeviceptr *address)
{
    const uint64_t used = pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT];
    if (pool->properties.maxSize && size > pool->properties.maxSize - used)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct gpu *gpu;
    CUresult status = gpu_at(pool->properties.location, &gpu);
    const bool managed = pool->properties.allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
    const enum memory_kind kind = managed ? MEMORY_MANAGED : gpu ? MEMORY_DEVICE : MEMORY_PINNED;
    struct allocation *allocation;
    /* No context owns it: a reset leaves the memory of pools alone. */
    status = status
                 ?: capture_forbid_on(stream)
                 ?: allocation_new(NULL, gpu ?: stream->context->gpu, kind, ORIGIN_POOL, size,
                                   &allocation);
    if (status)
        return status;
    allocation->source = weak_of(pool);
    allocation->undo = return_to_pool;
    count_use(pool, used + size);
    *address = allocation_address(allocation);
    return CUDA_SUCCESS;
}

static CUresult submit(CUdeviceptr *address, size_t size, CUmemoryPool handle, CUstream queue)
{
    struct pool *pool;
    struct stream *stream;
    CUresult status = stream_find(queue, &stream) ?: find_pool(handle, &pool) ?: require(address);
    if (status)
        return status;
    *address = 0;
    if (!size || !capture_of(stream))
        return size ? allocate(pool, stream, size, address) : CUDA_SUCCESS;
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                              .alloc = {.poolProps = pool->properties, .bytesize = size}};
    status = work_submit(queue, &work);
    *address = work.alloc.dptr;
    return status;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream)
{
    SCOPED_LOCK guard = driver_lock();
    return submit(address, size, pool, stream);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    CUmemoryPool pool;
    return stream_find(handle, &stream)
               ?: pool_of(stream->context->gpu->ordinal, true, &pool)
               ?: submit(address, size, pool, handle);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    SCOPED_LOCK guard = driver_lock();
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {address}};
    return address ? work_submit(stream, &work) : driver_ready();
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    return pool_of(device, false, pool);
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    return pool_of(device, true, pool);
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    struct pool *pool;
    const CUresult status = gpu_find(device, &gpu)
                                ?: find_pool(handle, &pool)
                                ?: require(pool->properties.location.id == device);
    if (!status)
        gpu->current_pool = weak_of(pool);
    return status;
}

CUresult cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties)
{
    SCOPED_LOCK guard = driver_lock();
    struct pool *pool;
    const CUresult status = require(handle && properties) ?: new_pool(properties, &pool);
    if (!status)
        *handle = (CUmemoryPool)pool;
    return status;
}

CUresult cuMemPoolExportToShareableHandle(void *shareable, CUmemoryPool handle,
                                          CUmemAllocationHandleType type, unsigned long long flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct pool *pool;
    return find_pool(handle, &pool)
               ?: require(!flags && pool->properties.handleTypes & type)
               ?: ipc_export_file(IPC_POOL, &pool->properties, sizeof pool->properties, type,
                                  shareable);
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *handle, void *shareable,
                                            CUmemAllocationHandleType type,
                                            unsigned long long flags)
{
    CUmemPoolProps properties;
    return require(!flags)
               ?: ipc_import_file(IPC_POOL, shareable, type, &properties, sizeof properties)
               ?: cuMemPoolCreate(handle, &properties);
}

CUresult cuMemPoolDestroy(CUmemoryPool handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct pool *pool;
    const CUresult status = find_pool(handle, &pool) ?: require(!pool->is_default);
    if (!status)
        object_destroy(pool);
    return status;
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t keep)
{
    (void)keep;
    SCOPED_LOCK guard = driver_lock();
    struct pool *pool;
    return find_pool(handle, &pool);
}

/* The three switches are ints; the rest are 64 bits wide. */
static size_t width_of(CUmemPool_attribute attribute)
{
    if (!attribute || attribute > CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        return 0;
    return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int32_t) : sizeof(uint64_t);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    SCOPED_LOCK guard = driver_lock();
    struct pool *pool;
    const CUresult status = find_pool(handle, &pool) ?: require(value && width_of(attribute));
    if (!status)
        memcpy(value, &pool->attributes[attribute], width_of(attribute));
    return status;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    SCOPED_LOCK guard = driver_lock();
    struct pool *pool;
    const CUresult status = find_pool(handle, &pool)
                                ?: require(value && width_of(attribute) &&
                                           attribute != CU_MEMPOOL_ATTR_USED_MEM_CURRENT &&
                                           attribute != CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
    if (!status)
        memcpy(&pool->attributes[attribute], value, width_of(attribute));
    return status;
}

CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *grants, size_t count)
{
    SCOPED_LOCK guard = driver_lock();
    struct pool *pool;
    CUresult status = find_pool(handle, &pool) ?: require(grants || !count);
    for (size_t i = 0; !status && i < count; i++) {
        struct gpu *gpu;
        status = gpu_at(grants[i].location, &gpu);
        const uint64_t bit = gpu ? UINT64_C(1) << gpu->ordinal % 64 : 0;
        pool->reachable = grants[i].flags ? pool->reachable | bit : pool->reachable & ~bit;
    }
    return status;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool handle, CUmemLocation *location)
{
    SCOPED_LOCK guard = driver_lock();
    struct pool *pool;
    struct gpu *gpu;
    const CUresult status =
        find_pool(handle, &pool) ?: require(flags && location) ?: gpu_at(*location, &gpu);
    if (status)
        return status;
    const bool reaches = gpu ? pool->reachable >> gpu->ordinal % 64 & 1
                             : pool->properties.location.type != CU_MEM_LOCATION_TYPE_DEVICE;
    *flags = reaches ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}
