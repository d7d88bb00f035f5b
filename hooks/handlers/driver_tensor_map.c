#include "hooks/handlers/driver.h"
#include "shim/preload/calls/tensor_maps.h"

CUresult on_tensor_map(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank, void *address,
                       const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                       const cuuint32_t *steps, CUtensorMapInterleave interleave,
                       CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                       CUtensorMapFloatOOBfill fill)
{
    struct tensor_map_call call = {.map = {TENSOR_MAP_TILED, type, rank, (uintptr_t)address, sizes,
                                           strides, steps, interleave, swizzle, promotion, fill,
                                           .box = box}};
    const __typeof__(&on_tensor_map) real = hook_enter(&call.common.call, CALLER);
    if (tensor_map_before(&call) == ANSWER_REFUSE)
        return call.common.call.refusal;
    return device_call_after(&call.common, real(out, type, rank, address, sizes, strides, box,
                                                steps, interleave, swizzle, promotion, fill));
}

CUresult on_im2col_map(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank, void *address,
                       const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower,
                       const int *upper, cuuint32_t channels, cuuint32_t pixels,
                       const cuuint32_t *steps, CUtensorMapInterleave interleave,
                       CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                       CUtensorMapFloatOOBfill fill)
{
    struct tensor_map_call call = {.map = {TENSOR_MAP_IM2COL, type, rank, (uintptr_t)address, sizes,
                                           strides, steps, interleave, swizzle, promotion, fill,
                                           &channels, lower, upper, pixels}};
    const __typeof__(&on_im2col_map) real = hook_enter(&call.common.call, CALLER);
    if (tensor_map_before(&call) == ANSWER_REFUSE)
        return call.common.call.refusal;
    return device_call_after(&call.common,
                             real(out, type, rank, address, sizes, strides, lower, upper, channels,
                                  pixels, steps, interleave, swizzle, promotion, fill));
}

CUresult on_wide_map(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank, void *address,
                     const cuuint64_t *sizes, const cuuint64_t *strides, int lower, int upper,
                     cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
                     CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode,
                     CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                     CUtensorMapFloatOOBfill fill)
{
    struct tensor_map_call call = {.map = {TENSOR_MAP_IM2COL_WIDE, type, rank, (uintptr_t)address,
                                           sizes, strides, steps, interleave, swizzle, promotion,
                                           fill, &channels, &lower, &upper,
                                           tensor_map_wide_pixels(mode, pixels)}};
    const __typeof__(&on_wide_map) real = hook_enter(&call.common.call, CALLER);
    if (tensor_map_before(&call) == ANSWER_REFUSE)
        return call.common.call.refusal;
    return device_call_after(&call.common,
                             real(out, type, rank, address, sizes, strides, lower, upper, channels,
                                  pixels, steps, interleave, mode, swizzle, promotion, fill));
}

CUresult on_map_address(CUtensorMap *map, void *address)
{
    struct tensor_map_call call = {.map = {TENSOR_MAP_NEW_ADDRESS, .address = (uintptr_t)address}};
    const __typeof__(&on_map_address) real = hook_enter(&call.common.call, CALLER);
    if (tensor_map_before(&call) == ANSWER_REFUSE)
        return call.common.call.refusal;
    return device_call_after(&call.common, real(map, address));
}
