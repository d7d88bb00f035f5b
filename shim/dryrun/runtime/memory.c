/* Allocation, and questions about pointers. An empty request never reaches the driver. */
#include "shim/dryrun/runtime/state.h"

static cudaError_t begin(void **pointer)
{
    if (pointer)
        *pointer = NULL;
    return runtime_enter() ?: require(pointer);
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    const cudaError_t status = begin(pointer);
    return keep_error(status || !size ? status
                                      : DRIVER(cuMemAlloc, 3020, (CUdeviceptr *)pointer, size));
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned int flags)
{
    const cudaError_t status = begin(pointer);
    return keep_error(status || !size
                          ? status
                          : DRIVER(cuMemAllocManaged, 6000, (CUdeviceptr *)pointer, size, flags));
}

cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned int flags)
{
    const cudaError_t status = begin(pointer);
    return keep_error(status || !size ? status
                                      : DRIVER(cuMemHostAlloc, 2020, pointer, size, flags));
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    const cudaError_t status = begin(pointer) ?: require(pitch);
    if (status)
        return keep_error(status);
    *pitch = 0;
    if (!width || !height)
        return cudaSuccess;
    return keep_error(
        DRIVER(cuMemAllocPitch, 3020, (CUdeviceptr *)pointer, pitch, width, height, 4));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *result, struct cudaExtent extent)
{
    size_t rows;
    if (!result || __builtin_mul_overflow(extent.height, extent.depth, &rows))
        return keep_error(result ? cudaErrorMemoryAllocation : cudaErrorInvalidValue);
    result->xsize = extent.width;
    result->ysize = extent.height;
    return cudaMallocPitch(&result->ptr, &result->pitch, extent.width, rows);
}

cudaError_t cudaFree(void *pointer)
{
    const cudaError_t status = runtime_enter();
    return keep_error(status || !pointer ? status : DRIVER(cuMemFree, 3020, address_of(pointer)));
}

/* Writes member by member, since CUDA 12's structure has no reserved tail. */
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *result, const void *pointer)
{
    cudaError_t status = runtime_enter() ?: require(result);
    if (status)
        return keep_error(status);
    unsigned int type = 0, managed = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *data[] = {&type, &managed, &result->device, &result->devicePointer, &result->hostPointer};
    status =
        DRIVER(cuPointerGetAttributes, 7000, COUNT_OF(data), attributes, data, address_of(pointer));
    result->type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    if (result->type == cudaMemoryTypeUnregistered)
        result->hostPointer = (void *)pointer;
    return keep_error(status);
}
