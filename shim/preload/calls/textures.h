/* The calls that make an array or a texture object. */
#pragma once

#include "shim/preload/base/call.h"

struct texture_call {
    struct call call;
    const CUDA_ARRAY3D_DESCRIPTOR
        *array; /* one of these two, or neither if the program gave NULL */
    const CUDA_RESOURCE_DESC *resource;
    bool mipmapped;
    uint32_t levels;
    int64_t linear_limit; /* filled in */
};

enum answer texture_before(struct texture_call *call);
CUresult texture_after(struct texture_call *call, CUresult status);

/* In place of texture_after(), for an array. `handle` is read only after a success. */
CUresult array_after(struct texture_call *call, CUresult status, const void *handle);
