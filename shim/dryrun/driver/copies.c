/* The many forms of copy and fill, each restated as the most general one. */
#include "shim/dryrun/driver/array.h"
#include "shim/dryrun/driver/submit.h"

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    if (!copy)
        return CUDA_ERROR_INVALID_VALUE;
    SCOPED_LOCK guard = driver_lock();
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyParams = *copy};
    return array_resolve_copy(&work.memcpy.copyParams) ?: work_submit(stream, &work);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *c, CUstream stream)
{
    if (!c)
        return CUDA_ERROR_INVALID_VALUE;
#define SAME(member) .member = c->member
#define SIDE(end)                                                                                  \
    SAME(end##XInBytes), SAME(end##Y), SAME(end##MemoryType), SAME(end##Host), SAME(end##Device),  \
        SAME(end##Array), SAME(end##Pitch)
    const CUDA_MEMCPY3D copy = {SIDE(src), SIDE(dst), SAME(WidthInBytes), SAME(Height), .Depth = 1};
    return cuMemcpy3DAsync_v2(&copy, stream);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *c, CUstream stream)
{
    if (!c)
        return CUDA_ERROR_INVALID_VALUE;
    const CUDA_MEMCPY3D copy = {SIDE(src),          SAME(srcZ),   SAME(srcHeight),
                                SIDE(dst),          SAME(dstZ),   SAME(dstHeight),
                                SAME(WidthInBytes), SAME(Height), SAME(Depth)};
    return cuMemcpy3DAsync_v2(&copy, stream);
}

static CUresult copy_bytes(CUmemorytype to_type, CUdeviceptr to, CUmemorytype from_type,
                           CUdeviceptr from, size_t size, CUstream stream)
{
    const CUDA_MEMCPY3D copy = {.srcMemoryType = from_type,
                                .srcHost = (const void *)(uintptr_t)from,
                                .srcDevice = from,
                                .dstMemoryType = to_type,
                                .dstHost = (void *)(uintptr_t)to,
                                .dstDevice = to,
                                .WidthInBytes = size,
                                .Height = 1,
                                .Depth = 1};
    return cuMemcpy3DAsync_v2(&copy, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_bytes(CU_MEMORYTYPE_UNIFIED, to, CU_MEMORYTYPE_UNIFIED, from, size, stream);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return copy_bytes(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_HOST, (uintptr_t)from, size, stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_bytes(CU_MEMORYTYPE_HOST, (uintptr_t)to, CU_MEMORYTYPE_DEVICE, from, size, stream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_bytes(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_DEVICE, from, size, stream);
}

/* The attributes are hints about order and place. */
CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                               /* NOLINTNEXTLINE(readability-non-const-parameter): as in cuda.h */
                               CUmemcpyAttributes *attributes, size_t *starts,
                               size_t attribute_count, CUstream stream)
{
    CUresult status = require(to && from && sizes && count && attributes && starts &&
                              attribute_count && attribute_count <= count);
    for (size_t i = 0; !status && i < count; i++)
        status = cuMemcpyAsync(to[i], from[i], sizes[i], stream);
    return status;
}

static CUresult fill(CUdeviceptr to, size_t pitch, uint32_t value, uint32_t element, size_t width,
                     size_t height, CUstream stream)
{
    SCOPED_LOCK guard = driver_lock();
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_MEMSET,
                              .memset = {to, pitch, value, element, width, height, NULL}};
    return work_submit(stream, &work);
}

#define FILLS(bits)                                                                                \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, uint##bits##_t value,          \
                                      size_t width, size_t height, CUstream stream)                \
    {                                                                                              \
        return fill(to, pitch, value, sizeof value, width, height, stream);                        \
    }                                                                                              \
    CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, uint##bits##_t value,            \
                                    size_t width, size_t height)                                   \
    {                                                                                              \
        return fill(to, pitch, value, sizeof value, width, height, NULL);                          \
    }                                                                                              \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, uint##bits##_t value, size_t count,            \
                                    CUstream stream)                                               \
    {                                                                                              \
        return fill(to, 0, value, sizeof value, count, 1, stream);                                 \
    }                                                                                              \
    CUresult cuMemsetD##bits##_v2(CUdeviceptr to, uint##bits##_t value, size_t count)              \
    {                                                                                              \
        return fill(to, 0, value, sizeof value, count, 1, NULL);                                   \
    }
FILLS(8)
FILLS(16)
FILLS(32)

CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr to, cuuint32_t value,
                                 IGNORED unsigned int flags)
{
    return cuMemsetD32Async(to, value, 1, stream);
}

CUresult cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr to, cuuint64_t value,
                                 IGNORED unsigned int flags)
{
    return require(to % sizeof value == 0)
               ?: cuMemsetD32Async(to, (uint32_t)value, 1, stream)
               ?: cuMemsetD32Async(to + sizeof(uint32_t), (uint32_t)(value >> 32), 1, stream);
}

/* A stream never waits, since the value may be one that a kernel should have written. */
static CUresult wait_for_value(CUstream stream, CUdeviceptr address, size_t size)
{
    SCOPED_LOCK guard = driver_lock();
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_EMPTY};
    return require(address % size == 0 && memory_covers(address, size))
               ?: work_submit(stream, &work);
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                IGNORED unsigned int flags)
{
    return wait_for_value(stream, address, sizeof value);
}

CUresult cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                IGNORED unsigned int flags)
{
    return wait_for_value(stream, address, sizeof value);
}
