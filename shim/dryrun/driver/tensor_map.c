/* Tensor maps. Only kernels read one, so it is judged and then left blank. */
#include "shim/dryrun/driver/contents.h"

/* After the stand-in's headers, which must be the first to include CUDA's. */
#include "policy/rules/tensor_map.h"

static CUresult encode(CUtensorMap *out, const struct tensor_map *map)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    CUresult status = context_current(&context);
    if (status)
        return status;
    struct verdicts *verdicts = driver_verdicts();
    tensor_map_judge(context->gpu->profile, map, verdicts);
    status = (CUresult)verdicts_status(verdicts) ?: require(out);
    if (!status) {
        contents_expose(map->address);
        memset((void *)out, 0, sizeof *out);
    }
    return status;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    return encode(out, &(struct tensor_map){TENSOR_MAP_TILED, type, rank, (uintptr_t)address, sizes,
                                            strides, steps, interleave, swizzle, promotion, fill,
                                            .box = box});
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank,
                                 void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                 const int *lower, const int *upper, cuuint32_t channels,
                                 cuuint32_t pixels, const cuuint32_t *steps,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    return encode(out, &(struct tensor_map){TENSOR_MAP_IM2COL, type, rank, (uintptr_t)address,
                                            sizes, strides, steps, interleave, swizzle, promotion,
                                            fill, &channels, lower, upper, pixels});
}

CUresult cuTensorMapEncodeIm2colWide(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank,
                                     void *address, const cuuint64_t *sizes,
                                     const cuuint64_t *strides, int lower, int upper,
                                     cuuint32_t channels, cuuint32_t pixels,
                                     const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                     CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
                                     CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    return encode(out, &(struct tensor_map){TENSOR_MAP_IM2COL_WIDE, type, rank, (uintptr_t)address,
                                            sizes, strides, steps, interleave, swizzle, promotion,
                                            fill, &channels, &lower, &upper,
                                            tensor_map_wide_pixels(mode, pixels)});
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address)
{
    return encode(map, &(struct tensor_map){TENSOR_MAP_NEW_ADDRESS, .address = (uintptr_t)address});
}
