/* Texture and surface objects. Only kernels read through them, so they keep just their settings. */
#include "shim/dryrun/driver/array.h"

#include "policy/rules/texture.h"
#include "shim/dryrun/driver/contents.h"

/* Owned by a context. A surface has only the resource. */
struct texture {
    struct object object;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling;
    CUDA_RESOURCE_VIEW_DESC view;
    bool has_view;
};

static CUresult check_resource(const struct gpu *gpu, const CUDA_RESOURCE_DESC *resource)
{
    struct array *array;
    struct mipmap *mipmap;
    struct verdicts *verdicts = driver_verdicts();
    texture_judge_resource(gpu->profile, resource, UNKNOWN, verdicts);
    const CUresult limits = (CUresult)verdicts_status(verdicts);
    const __typeof__(resource->res.linear) *linear = &resource->res.linear;
    const __typeof__(resource->res.pitch2D) *pitched = &resource->res.pitch2D;
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        return array_find(resource->res.array.hArray, &array);
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        return mipmap_find(resource->res.mipmap.hMipmappedArray, &mipmap);
    case CU_RESOURCE_TYPE_LINEAR:
        return array_check_format(linear->format, linear->numChannels)
                   ?: limits ?: require(linear->devPtr && linear->sizeInBytes);
    case CU_RESOURCE_TYPE_PITCH2D:
        return array_check_format(pitched->format, pitched->numChannels)
                   ?: limits
                   ?: require(pitched->devPtr && pitched->width && pitched->height);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult create(enum object_kind kind, const CUDA_RESOURCE_DESC *resource,
                       unsigned long long *handle, struct texture **texture)
{
    struct context *context;
    const CUresult status = context_current(&context)
                                ?: require(handle && resource && !resource->flags)
                                ?: check_resource(context->gpu, resource);
    if (status)
        return status;
    *texture = object_new(kind, sizeof **texture, context, NULL);
    if (!*texture)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*texture)->resource = *resource;
    *handle = (uintptr_t)*texture;
    return CUDA_SUCCESS;
}

static CUresult find(enum object_kind kind, unsigned long long handle, struct texture **texture)
{
    *texture = object_find((void *)(uintptr_t)handle, kind);
    return driver_ready() ?: require(*texture);
}

static CUresult destroy(enum object_kind kind, unsigned long long handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct texture *texture;
    const CUresult status = find(kind, handle, &texture);
    if (!status)
        object_destroy(texture);
    return handle ? status : driver_ready();
}

static CUresult get_resource(enum object_kind kind, unsigned long long handle,
                             CUDA_RESOURCE_DESC *resource)
{
    SCOPED_LOCK guard = driver_lock();
    struct texture *texture;
    const CUresult status = find(kind, handle, &texture) ?: require(resource);
    if (!status)
        *resource = texture->resource;
    return status;
}

CUresult cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    SCOPED_LOCK guard = driver_lock();
    struct texture *texture;
    const CUresult status = require(sampling) ?: create(OBJECT_TEXTURE, resource, handle, &texture);
    if (status)
        return status;
    texture->sampling = *sampling;
    texture->has_view = view;
    if (view)
        texture->view = *view;
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject handle)
{
    return destroy(OBJECT_TEXTURE, handle);
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject handle)
{
    return get_resource(OBJECT_TEXTURE, handle, resource);
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *sampling, CUtexObject handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct texture *texture;
    const CUresult status = find(OBJECT_TEXTURE, handle, &texture) ?: require(sampling);
    if (!status)
        *sampling = texture->sampling;
    return status;
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct texture *texture;
    const CUresult status =
        find(OBJECT_TEXTURE, handle, &texture) ?: require(view && texture->has_view);
    if (!status)
        *view = texture->view;
    return status;
}

CUresult cuSurfObjectCreate(CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource)
{
    SCOPED_LOCK guard = driver_lock();
    struct array *array;
    struct texture *surface;
    const CUresult status = require(resource && resource->resType == CU_RESOURCE_TYPE_ARRAY)
                                ?: array_find(resource->res.array.hArray, &array)
                                ?: create(OBJECT_SURFACE, resource, handle, &surface);
    /* Kernels can write the array from now on, though none is given its address. */
    if (!status)
        contents_expose(array->address);
    return status;
}

CUresult cuSurfObjectDestroy(CUsurfObject handle)
{
    return destroy(OBJECT_SURFACE, handle);
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject handle)
{
    return get_resource(OBJECT_SURFACE, handle, resource);
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format format,
                                            unsigned int channels, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status =
        gpu_find(device, &gpu) ?: require(width) ?: array_check_format(format, channels);
    if (!status)
        *width =
            (size_t)max64(texture_linear_limit(&gpu->shown, texture_element_size(format, channels)),
                          gpu->shown.texture_linear_width);
    return status;
}
