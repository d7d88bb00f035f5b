#include "shim/dryrun/runtime/copies.h"

#include "shim/dryrun/runtime/arrays.h"
#include "shim/dryrun/runtime/registry.h"

/* By cudaMemcpyKind. */
static const struct direction {
    CUmemorytype from, to;
} directions[] = {{CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
                  {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
                  {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
                  {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
                  {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED}};

struct cudaMemcpy3DParms copy_of_bytes(void *to, const void *from, size_t size,
                                       enum cudaMemcpyKind kind)
{
    return (struct cudaMemcpy3DParms){
        .srcPtr.ptr = (void *)from, .dstPtr.ptr = to, .extent = {size, 1, 1}, .kind = kind};
}

static cudaError_t check_direction(enum cudaMemcpyKind kind, enum cudaMemcpyKind with_host)
{
    return kind == with_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault
               ? cudaSuccess
               : cudaErrorInvalidMemcpyDirection;
}

cudaError_t copy_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                           enum cudaMemcpyKind kind, struct cudaMemcpy3DParms *copy)
{
    *copy = copy_of_bytes(NULL, from, size, kind);
    return keep_error(runtime_enter()
                        ?: registry_variable(symbol, offset, size, &copy->dstPtr.ptr)
                        ?: check_direction(kind, cudaMemcpyHostToDevice));
}

cudaError_t copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                             enum cudaMemcpyKind kind, struct cudaMemcpy3DParms *copy)
{
    *copy = copy_of_bytes(to, NULL, size, kind);
    return keep_error(runtime_enter()
                        ?: registry_variable(symbol, offset, size, &copy->srcPtr.ptr)
                        ?: check_direction(kind, cudaMemcpyDeviceToHost));
}

/* Places in an array count in its elements, and so does the width if either end is an array. */
#define END_FOR_DRIVER(end, type, element)                                                         \
    .end##XInBytes = copy->end##Pos.x * (element), .end##Y = copy->end##Pos.y,                     \
    .end##Z = copy->end##Pos.z,                                                                    \
    .end##MemoryType = copy->end##Array ? CU_MEMORYTYPE_ARRAY : (type),                            \
    .end##Array = (CUarray)copy->end##Array, .end##Host = copy->end##Ptr.ptr,                      \
    .end##Device = address_of(copy->end##Ptr.ptr), .end##Pitch = copy->end##Ptr.pitch,             \
    .end##Height = copy->end##Ptr.ysize

static cudaError_t check_end(cudaArray_t array, struct cudaPitchedPtr memory, CUmemorytype type,
                             size_t *element)
{
    *element = 1;
    if (!array)
        return cudaSuccess;
    if (type == CU_MEMORYTYPE_HOST)
        return cudaErrorInvalidMemcpyDirection;
    return require(!memory.ptr) ?: array_sizes(array, element, NULL);
}

cudaError_t copy_for_driver(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *converted)
{
    cudaError_t status = runtime_enter() ?: require(copy);
    if (status)
        return status;
    if (copy->kind >= COUNT_OF(directions))
        return cudaErrorInvalidMemcpyDirection;
    const struct direction direction = directions[copy->kind];
    const struct cudaExtent extent = copy->extent;
    size_t from_element, to_element, width;
    status = check_end(copy->srcArray, copy->srcPtr, direction.from, &from_element)
                 ?: check_end(copy->dstArray, copy->dstPtr, direction.to, &to_element)
                 ?: require(!__builtin_mul_overflow(extent.width, copy->dstArray ? to_element : from_element, &width));
    if (status)
        return status;
    if ((extent.height > 1 || extent.depth > 1) &&
        ((!copy->srcArray && copy->srcPtr.pitch < width) ||
         (!copy->dstArray && copy->dstPtr.pitch < width)))
        return cudaErrorInvalidPitchValue;
    *converted =
        (CUDA_MEMCPY3D){END_FOR_DRIVER(src, direction.from, from_element),
                        END_FOR_DRIVER(dst, direction.to, to_element), .WidthInBytes = width,
                        .Height = extent.height, .Depth = extent.depth};
    return cudaSuccess;
}

#define END_FROM_DRIVER(end)                                                                       \
    .end##Pos = {copy->end##XInBytes, copy->end##Y, copy->end##Z},                                 \
    .end##Ptr = {copy->end##MemoryType == CU_MEMORYTYPE_HOST                                       \
                     ? (void *)copy->end##Host                                                     \
                     : (void *)(uintptr_t)copy->end##Device,                                       \
                 copy->end##Pitch, 0, copy->end##Height}

struct cudaMemcpy3DParms copy_from_driver(const CUDA_MEMCPY3D *copy)
{
    enum cudaMemcpyKind kind = cudaMemcpyHostToHost;
    while (kind < cudaMemcpyDefault && (directions[kind].from != copy->srcMemoryType ||
                                        directions[kind].to != copy->dstMemoryType))
        kind++;
    return (struct cudaMemcpy3DParms){END_FROM_DRIVER(src), END_FROM_DRIVER(dst),
                                      .extent = {copy->WidthInBytes, copy->Height, copy->Depth},
                                      .kind = kind};
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *copy, cudaStream_t stream)
{
    CUDA_MEMCPY3D converted;
    return keep_error(copy_for_driver(copy, &converted)
                          ?: DRIVER(cuMemcpy3DAsync, 3020, &converted, stream));
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *peer, cudaStream_t stream)
{
    if (!peer)
        return keep_error(cudaErrorInvalidValue);
    const struct cudaMemcpy3DParms copy = {
        peer->srcArray, peer->srcPos, peer->srcPtr, peer->dstArray,
        peer->dstPos,   peer->dstPtr, peer->extent, cudaMemcpyDeviceToDevice};
    CUdevice device;
    return keep_error(runtime_start()
                        ?: DRIVER(cuDeviceGet, 2000, &device, peer->srcDevice)
                        ?: DRIVER(cuDeviceGet, 2000, &device, peer->dstDevice)
                        ?: cudaMemcpy3DAsync(&copy, stream));
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t size, cudaStream_t stream)
{
    const struct cudaMemcpy3DPeerParms copy = {.srcPtr.ptr = (void *)from,
                                               .srcDevice = from_device,
                                               .dstPtr.ptr = to,
                                               .dstDevice = to_device,
                                               .extent = {size, 1, 1}};
    return cudaMemcpy3DPeerAsync(&copy, stream);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    struct cudaMemcpy3DParms copy = copy_of_bytes(to, from, width, kind);
    copy.dstPtr.pitch = to_pitch;
    copy.srcPtr.pitch = from_pitch;
    copy.extent.height = height;
    return cudaMemcpy3DAsync(&copy, stream);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    struct cudaMemcpy3DParms copy;
    return copy_to_symbol(symbol, from, size, offset, kind, &copy)
               ?: cudaMemcpy3DAsync(&copy, stream);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream)
{
    struct cudaMemcpy3DParms copy;
    return copy_from_symbol(to, symbol, size, offset, kind, &copy)
               ?: cudaMemcpy3DAsync(&copy, stream);
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                              cudaStream_t stream)
{
    cudaError_t status = keep_error(runtime_enter());
    for (size_t z = 0; !status && extent.width && extent.height && z < extent.depth; z++)
        status = cudaMemset2DAsync((char *)to.ptr + z * to.pitch * to.ysize, to.pitch, value,
                                   extent.width, extent.height, stream);
    return status;
}
