/* The limits on the tensor maps that describe a bulk copy (TMA). */
#pragma once

#include <cuda.h>

#include "policy/device/device.h"
#include "policy/rules/rule.h"

enum tensor_map_form {
    TENSOR_MAP_TILED,
    TENSOR_MAP_IM2COL,
    TENSOR_MAP_IM2COL_WIDE,
    TENSOR_MAP_NEW_ADDRESS /* cuTensorMapReplaceAddress: only `address` is given */
};

/* The arguments of a call that encodes one. The arrays are the program's, and may be NULL. */
struct tensor_map {
    enum tensor_map_form form;
    CUtensorMapDataType type;
    uint32_t rank;
    uint64_t address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *steps;
    CUtensorMapInterleave interleave;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
    CUtensorMapFloatOOBfill fill;
    const cuuint32_t *box;    /* for im2col, one number: the channels of a pixel */
    const int *lower, *upper; /* the rest is for im2col */
    uint32_t pixels;
};

static inline uint32_t tensor_map_wide_pixels(CUtensorMapIm2ColWideMode mode, uint32_t given)
{
    return mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 ? 128 : given;
}

/* Adds at most one verdict. */
void tensor_map_judge(const struct device *device, const struct tensor_map *map,
                      struct verdicts *verdicts);
