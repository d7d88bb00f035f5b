/* Virtual memory management: address ranges, physical memory, and mappings of one to the other. */
#include <sys/mman.h>

#include "shim/dryrun/driver/contents.h"
#include "shim/dryrun/driver/ipc.h"
#include "shim/dryrun/driver/memory.h"

enum {
    GRANULE = 2 << 20
};

/* Owns its mappings, which are allocations whose `flags` are the access that was granted. */
struct reservation {
    struct object object;
    uint8_t *base;
    size_t size;
};

struct physical {
    struct object object;
    CUmemAllocationProp properties;
    struct gpu *gpu;
    enum memory_kind kind;
    uint8_t *pages;
    size_t size;
    uint32_t handles, mappings; /* it lasts while there is either */
    bool shared, imported;      /* see ipc.h */
};

static bool is_whole(uint64_t bytes)
{
    return bytes % GRANULE == 0;
}

static void release_reservation(void *object)
{
    const struct reservation *reservation = object;
    backing_give_back(BACKING_PAGES, reservation->base, reservation->size);
}

static bool encloses(const void *object, const void *key)
{
    const struct reservation *reservation = object, *range = key;
    const size_t offset = (uintptr_t)range->base - (uintptr_t)reservation->base;
    return offset < reservation->size && range->size <= reservation->size - offset;
}

static struct reservation *reservation_around(CUdeviceptr address, size_t size)
{
    const struct reservation range = {.base = (uint8_t *)(uintptr_t)address, .size = size};
    return object_search(OBJECT_RESERVATION, encloses, &range);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    (void)hint;
    SCOPED_LOCK guard = driver_lock();
    const CUresult status = driver_ready()
                                ?: require(address && size && is_whole(size) &&
                                           !(alignment & (alignment - 1)) && !flags);
    if (status)
        return status;
    uint8_t *base = backing_reserve(NULL, size, alignment > GRANULE ? alignment : GRANULE);
    if (!base)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct reservation *reservation =
        object_new(OBJECT_RESERVATION, sizeof *reservation, NULL, release_reservation);
    if (!reservation) {
        backing_give_back(BACKING_PAGES, base, size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    reservation->base = base;
    reservation->size = size;
    *address = (uintptr_t)base;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
    SCOPED_LOCK guard = driver_lock();
    struct reservation *reservation = reservation_around(address, size);
    const CUresult status =
        driver_ready()
            ?: require(reservation && reservation->size == size && !reservation->object.owned);
    if (!status)
        object_destroy(reservation);
    return status;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    (void)option;
    SCOPED_LOCK guard = driver_lock();
    const CUresult status = driver_ready() ?: require(granularity && properties);
    if (!status)
        *granularity = GRANULE;
    return status;
}

static void drop_if_unused(struct physical *physical)
{
    if (physical->handles || physical->mappings)
        return;
    if (!physical->imported)
        memory_refund(physical->gpu, physical->kind, physical->size);
    backing_give_back(BACKING_SHARED, physical->pages, physical->size);
    object_destroy(physical);
}

static CUresult find_physical(CUmemGenericAllocationHandle handle, struct physical **physical)
{
    *physical = object_find((void *)(uintptr_t)handle, OBJECT_PHYSICAL);
    return driver_ready() ?: require(*physical && (*physical)->handles);
}

static CUresult create(CUmemGenericAllocationHandle *handle, size_t size,
                       const CUmemAllocationProp *properties, bool imported)
{
    struct gpu *gpu;
    CUresult status = gpu_at(properties->location, &gpu);
    if (status)
        return status;
    const enum memory_kind kind = gpu ? MEMORY_DEVICE : MEMORY_PINNED;
    const size_t charge = imported ? 0 : size;
    status = (gpu ? CUDA_SUCCESS : gpu_find(0, &gpu)) ?: memory_admit(gpu, kind, charge);
    if (status)
        return status;
    struct physical *physical = object_new(OBJECT_PHYSICAL, sizeof *physical, NULL, NULL);
    if (!physical || !(physical->pages = backing_take(BACKING_SHARED, size))) {
        object_destroy(physical);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    physical->properties = *properties;
    physical->gpu = gpu;
    physical->kind = kind;
    physical->size = size;
    physical->handles = 1;
    physical->imported = physical->shared = imported;
    if (!imported)
        memory_charge(gpu, kind, size);
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    SCOPED_LOCK guard = driver_lock();
    return require(handle && properties && size && is_whole(size) && !flags)
               ?: require(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED)
               ?: create(handle, size, properties, false);
}

/* What another process learns from a shareable handle. */
struct description {
    CUmemAllocationProp properties;
    size_t size;
};

static bool is_private_mapping_of(const void *object, const void *physical)
{
    const struct allocation *allocation = object;
    return allocation->source.handle == physical && allocation->origin == ORIGIN_MAPPED &&
           !allocation->shared;
}

CUresult cuMemExportToShareableHandle(void *shareable, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct physical *physical;
    const CUresult status =
        find_physical(handle, &physical)
            ?: require(!flags && physical->properties.requestedHandleTypes & type)
            ?: ipc_export_file(IPC_PHYSICAL,
                               &(struct description){physical->properties, physical->size},
                               sizeof(struct description), type, shareable);
    if (status)
        return status;
    physical->shared = true;
    for (const struct allocation *mapping;
         (mapping = object_search(OBJECT_ALLOCATION, is_private_mapping_of, physical));)
        contents_share(allocation_address(mapping));
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shareable,
                                        CUmemAllocationHandleType type)
{
    SCOPED_LOCK guard = driver_lock();
    struct description told;
    const CUresult status =
        driver_ready()
            ?: require(handle) ?: ipc_import_file(IPC_PHYSICAL, shareable, type, &told, sizeof told);
    /* The two processes may see different devices, and number them differently. */
    if (!status && told.properties.location.id >= gpu_count())
        told.properties.location.id = 0;
    return status ?: create(handle, told.size, &told.properties, true);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct physical *physical;
    const CUresult status = find_physical(handle, &physical);
    if (status)
        return status;
    physical->handles--;
    drop_if_unused(physical);
    return CUDA_SUCCESS;
}

static void undo_mapping(struct allocation *mapping)
{
    backing_reserve(mapping->base, mapping->size, GRANULE);
    struct physical *physical = weak_find(mapping->source, OBJECT_PHYSICAL);
    physical->mappings--;
    drop_if_unused(physical);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct physical *physical;
    struct allocation *mapping;
    struct reservation *reservation = reservation_around(address, size);
    const CUresult status =
        find_physical(handle, &physical)
            ?: require(reservation && size && is_whole(address | size | offset) && !flags &&
                       offset <= physical->size && size <= physical->size - offset)
            ?: allocation_enter(reservation, physical->gpu, physical->kind, ORIGIN_MAPPED,
                                (uint8_t *)(uintptr_t)address, size, &mapping);
    if (status)
        return status;
    mapping->backing = BACKING_SHARED;
    mapping->source = weak_of(physical);
    mapping->undo = undo_mapping;
    mapping->shared = physical->shared;
    physical->mappings++;
    /* An old size of 0 maps the same pages again, and needs no file descriptor. */
    if (mremap(physical->pages + offset, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, mapping->base) !=
        MAP_FAILED)
        return CUDA_SUCCESS;
    object_destroy(mapping);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static struct allocation *mapping_at(CUdeviceptr address)
{
    struct allocation *allocation = allocation_at(address);
    return allocation && allocation->origin == ORIGIN_MAPPED ? allocation : NULL;
}

/* The range must be made of whole mappings. */
static CUresult check_mapped(CUdeviceptr address, size_t size)
{
    for (size_t done = 0; done < size;) {
        const struct allocation *mapping = mapping_at(address + done);
        if (!mapping || allocation_address(mapping) != address + done ||
            mapping->size > size - done)
            return CUDA_ERROR_INVALID_VALUE;
        done += mapping->size;
    }
    return driver_ready() ?: require(size);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
    SCOPED_LOCK guard = driver_lock();
    const CUresult status = check_mapped(address, size);
    for (size_t done = 0; !status && done < size;) {
        struct allocation *mapping = allocation_at(address + done);
        done += mapping->size;
        object_destroy(mapping);
    }
    return status;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *grants,
                        size_t count)
{
    SCOPED_LOCK guard = driver_lock();
    CUresult status = check_mapped(address, size) ?: require(grants && count);
    uint32_t access = 0;
    for (size_t i = 0; !status && i < count; i++) {
        struct gpu *gpu;
        status = gpu_at(grants[i].location, &gpu);
        access |= grants[i].flags;
    }
    for (size_t done = 0; !status && done < size;) {
        struct allocation *mapping = allocation_at(address + done);
        done += mapping->size;
        mapping->flags = access;
    }
    return status;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address)
{
    SCOPED_LOCK guard = driver_lock();
    const struct allocation *mapping = mapping_at(address);
    const CUresult status = driver_ready() ?: require(flags && location && mapping);
    if (!status)
        *flags = mapping->flags;
    return status;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    SCOPED_LOCK guard = driver_lock();
    const struct allocation *mapping = mapping_at((uintptr_t)address);
    const CUresult status = driver_ready() ?: require(handle && mapping);
    if (status)
        return status;
    struct physical *physical = weak_find(mapping->source, OBJECT_PHYSICAL);
    physical->handles++;
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct physical *physical;
    const CUresult status = find_physical(handle, &physical) ?: require(properties);
    if (!status)
        *properties = physical->properties;
    return status;
}
