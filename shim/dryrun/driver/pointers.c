/* What the driver can say about an address. */
#include "shim/dryrun/driver/memory.h"

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    SCOPED_LOCK guard = driver_lock();
    const struct allocation *allocation = allocation_at(address);
    if (!allocation)
        return driver_ready() ?: CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = allocation_address(allocation);
    if (size)
        *size = allocation->size;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetFlags(unsigned int *flags, void *pointer)
{
    SCOPED_LOCK guard = driver_lock();
    const struct allocation *allocation = allocation_at((uintptr_t)pointer);
    if (!flags || !allocation || allocation->kind != MEMORY_PINNED)
        return driver_ready() ?: CUDA_ERROR_INVALID_VALUE;
    *flags = allocation->flags | CU_MEMHOSTALLOC_DEVICEMAP; /* as addresses are unified */
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned int flags)
{
    const CUresult status = require(address && !flags) ?: cuMemHostGetFlags(&flags, pointer);
    if (!status)
        *address = (uintptr_t)pointer;
    return status;
}

static uint64_t attribute_of(const struct allocation *allocation, CUpointer_attribute attribute,
                             CUdeviceptr address)
{
    const struct object *owner = allocation->object.owner;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        while (owner && owner->kind != OBJECT_CONTEXT)
            owner = owner->owner;
        return (uintptr_t)owner;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return allocation->kind == MEMORY_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return address;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return allocation->kind == MEMORY_DEVICE ? 0 : address;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
        return allocation->object.id;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return allocation->kind == MEMORY_MANAGED;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return (uint64_t)allocation->gpu->ordinal;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        return allocation_address(allocation);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        return allocation->size;
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return 1;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return (uintptr_t)weak_find(allocation->source, OBJECT_POOL);
    default:
        return 0;
    }
}

static size_t width_of(CUpointer_attribute attribute)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
        return sizeof(uint32_t);
    default:
        return sizeof(uint64_t);
    }
}

/* An address that CUDA does not know has no device, and zeros for the rest. */
static CUresult answer(void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    if (!data || attribute < CU_POINTER_ATTRIBUTE_CONTEXT ||
        attribute > CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE)
        return CUDA_ERROR_INVALID_VALUE;
    const struct allocation *allocation = allocation_at(address);
    uint64_t value = 0;
    if (allocation)
        value = attribute_of(allocation, attribute, address);
    else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        value = (uint64_t)CU_DEVICE_INVALID;
    memcpy(data, &value, width_of(attribute)); /* CUDA's hosts are little-endian */
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    SCOPED_LOCK guard = driver_lock();
    return driver_ready() ?: require(allocation_at(address)) ?: answer(data, attribute, address);
}

// NOLINTNEXTLINE(readability-non-const-parameter): cuda.h fixes the signature
CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr address)
{
    SCOPED_LOCK guard = driver_lock();
    CUresult status = driver_ready() ?: require(attributes && data);
    for (size_t i = 0; !status && i < count; i++)
        status = answer(data[i], attributes[i], address);
    return status;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    SCOPED_LOCK guard = driver_lock();
    return driver_ready()
               ?: require(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS &&
                          allocation_at(address));
}
