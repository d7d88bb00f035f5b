/* Tensor maps. Only kernels read one, so it is left blank, and its shape is not checked. */
#include "shim/dryrun/driver/contents.h"

static CUresult encode(CUtensorMap *map, uint32_t rank, const void *address)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_current(&context);
    if (status || context->gpu->shown.arch < 90)
        return status ?: CUDA_ERROR_NOT_SUPPORTED;
    if (!map || rank < 1 || rank > 5 || (uintptr_t)address % 16)
        return CUDA_ERROR_INVALID_VALUE;
    contents_expose((uintptr_t)address);
    memset((void *)map, 0, sizeof *map);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, IGNORED CUtensorMapDataType type, cuuint32_t rank,
                                void *address, IGNORED const cuuint64_t *sizes,
                                IGNORED const cuuint64_t *strides, IGNORED const cuuint32_t *box,
                                IGNORED const cuuint32_t *steps,
                                IGNORED CUtensorMapInterleave interleave,
                                IGNORED CUtensorMapSwizzle swizzle,
                                IGNORED CUtensorMapL2promotion promotion,
                                IGNORED CUtensorMapFloatOOBfill fill)
{
    return encode(map, rank, address);
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address)
{
    return encode(map, 1, address);
}
