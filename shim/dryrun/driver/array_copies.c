/* The copies of one row of an array, each restated as a 2D copy. */
#include "shim/dryrun/common/driver_api.h"

#define FROM_HOST(from) .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = (from)
#define FROM_DEVICE(from) .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = (from)
#define FROM_ARRAY(from, at)                                                                       \
    .srcMemoryType = CU_MEMORYTYPE_ARRAY, .srcArray = (from), .srcXInBytes = (at)
#define TO_HOST(to) .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = (to)
#define TO_DEVICE(to) .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = (to)
#define TO_ARRAY(to, at) .dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = (to), .dstXInBytes = (at)

static CUresult copy_row(CUDA_MEMCPY2D copy, size_t size, CUstream stream)
{
    copy.WidthInBytes = size;
    copy.Height = 1;
    return cuMemcpy2DAsync_v2(&copy, stream);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray to, size_t at, const void *from, size_t size, CUstream stream)
{
    return copy_row((CUDA_MEMCPY2D){FROM_HOST(from), TO_ARRAY(to, at)}, size, stream);
}

CUresult cuMemcpyAtoHAsync_v2(void *to, CUarray from, size_t at, size_t size, CUstream stream)
{
    return copy_row((CUDA_MEMCPY2D){FROM_ARRAY(from, at), TO_HOST(to)}, size, stream);
}

CUresult cuMemcpyHtoA_v2(CUarray to, size_t at, const void *from, size_t size)
{
    return cuMemcpyHtoAAsync_v2(to, at, from, size, NULL);
}

CUresult cuMemcpyAtoH_v2(void *to, CUarray from, size_t at, size_t size)
{
    return cuMemcpyAtoHAsync_v2(to, from, at, size, NULL);
}

CUresult cuMemcpyDtoA_v2(CUarray to, size_t at, CUdeviceptr from, size_t size)
{
    return copy_row((CUDA_MEMCPY2D){FROM_DEVICE(from), TO_ARRAY(to, at)}, size, NULL);
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t at, size_t size)
{
    return copy_row((CUDA_MEMCPY2D){FROM_ARRAY(from, at), TO_DEVICE(to)}, size, NULL);
}

CUresult cuMemcpyAtoA_v2(CUarray to, size_t to_at, CUarray from, size_t from_at, size_t size)
{
    return copy_row((CUDA_MEMCPY2D){FROM_ARRAY(from, from_at), TO_ARRAY(to, to_at)}, size, NULL);
}
