/* Arrays. Each is an allocation that holds its elements row by row, with no padding. */
#pragma once

#include "shim/dryrun/driver/memory.h"

/* Owned by a context or a mipmapped array. Owns its allocation. */
struct array {
    struct object object;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    size_t element;
    CUdeviceptr address;
};

/* Owned by a context. Owns its levels. */
struct mipmap {
    struct object object;
    uint32_t level_count;
    struct array *levels[32];
};

CUresult array_find(CUarray handle, struct array **array);
CUresult mipmap_find(CUmipmappedArray handle, struct mipmap **mipmap);

/* Refuses a format that is not valid, or has no model. */
CUresult array_check_format(CUarray_format format, uint32_t channels);

/* Checks each end of a copy that is an array, and restates it as device memory. */
CUresult array_resolve_copy(CUDA_MEMCPY3D *copy);
