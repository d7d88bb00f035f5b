/*
 * Texture and surface objects. CUDA 13 added members at the end of two of the runtime's structures,
 * so those are read and written member by member.
 */
#include <string.h>

#include "shim/dryrun/runtime/arrays.h"

/* The types of resource have the same numbers in both APIs. */
static cudaError_t resource_for_driver(const struct cudaResourceDesc *from, CUDA_RESOURCE_DESC *to)
{
    if (!from)
        return cudaErrorInvalidValue;
    *to = (CUDA_RESOURCE_DESC){.resType = (CUresourcetype)from->resType};
    switch (from->resType) {
    case cudaResourceTypeArray:
        to->res.array.hArray = (CUarray)from->res.array.array;
        return cudaSuccess;
    case cudaResourceTypeMipmappedArray:
        to->res.mipmap.hMipmappedArray = (CUmipmappedArray)from->res.mipmap.mipmap;
        return cudaSuccess;
    case cudaResourceTypeLinear:
        to->res.linear.devPtr = address_of(from->res.linear.devPtr);
        to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
        return format_for_driver(&from->res.linear.desc, &to->res.linear.format,
                                 &to->res.linear.numChannels);
    case cudaResourceTypePitch2D:
        to->res.pitch2D.devPtr = address_of(from->res.pitch2D.devPtr);
        to->res.pitch2D.width = from->res.pitch2D.width;
        to->res.pitch2D.height = from->res.pitch2D.height;
        to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
        return format_for_driver(&from->res.pitch2D.desc, &to->res.pitch2D.format,
                                 &to->res.pitch2D.numChannels);
    default:
        return cudaErrorInvalidValue;
    }
}

static void resource_from_driver(const CUDA_RESOURCE_DESC *from, struct cudaResourceDesc *to)
{
    to->resType = (enum cudaResourceType)from->resType;
    if (from->resType == CU_RESOURCE_TYPE_ARRAY) {
        to->res.array.array = (cudaArray_t)from->res.array.hArray;
    } else if (from->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        to->res.mipmap.mipmap = (cudaMipmappedArray_t)from->res.mipmap.hMipmappedArray;
    } else if (from->resType == CU_RESOURCE_TYPE_LINEAR) {
        to->res.linear.devPtr = (void *)(uintptr_t)from->res.linear.devPtr;
        to->res.linear.desc =
            format_from_driver(from->res.linear.format, from->res.linear.numChannels);
        to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
    } else {
        to->res.pitch2D.devPtr = (void *)(uintptr_t)from->res.pitch2D.devPtr;
        to->res.pitch2D.desc =
            format_from_driver(from->res.pitch2D.format, from->res.pitch2D.numChannels);
        to->res.pitch2D.width = from->res.pitch2D.width;
        to->res.pitch2D.height = from->res.pitch2D.height;
        to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
    }
}

static cudaError_t channel_of(const struct cudaResourceDesc *resource,
                              struct cudaChannelFormatDesc *channel)
{
    cudaArray_t level;
    switch (resource->resType) {
    case cudaResourceTypeArray:
        return cudaGetChannelDesc(channel, resource->res.array.array);
    case cudaResourceTypeMipmappedArray:
        return cudaGetMipmappedArrayLevel(&level, resource->res.mipmap.mipmap, 0)
                   ?: cudaGetChannelDesc(channel, level);
    default:
        *channel = resource->resType == cudaResourceTypeLinear ? resource->res.linear.desc
                                                               : resource->res.pitch2D.desc;
        return cudaSuccess;
    }
}

static cudaError_t sampling_for_driver(const struct cudaTextureDesc *from,
                                       const struct cudaResourceDesc *resource,
                                       CUDA_TEXTURE_DESC *to)
{
    struct cudaChannelFormatDesc channel;
    const cudaError_t status = require(from) ?: channel_of(resource, &channel);
    if (status)
        return status;
    const bool is_integer =
        channel.f == cudaChannelFormatKindSigned || channel.f == cudaChannelFormatKindUnsigned;
    const bool as_stored = from->readMode == cudaReadModeElementType;
    if (is_integer && as_stored && from->filterMode == cudaFilterModeLinear)
        return cudaErrorInvalidFilterSetting;
    if (!as_stored && channel.x > 16)
        return cudaErrorInvalidNormSetting;
    *to = (CUDA_TEXTURE_DESC){
        .filterMode = (CUfilter_mode)from->filterMode,
        .flags =
            (as_stored ? CU_TRSF_READ_AS_INTEGER : 0U) | (from->sRGB ? CU_TRSF_SRGB : 0U) |
            (from->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0U) |
            (from->disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0U) |
            (from->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0U),
        .maxAnisotropy = from->maxAnisotropy,
        .mipmapFilterMode = (CUfilter_mode)from->mipmapFilterMode,
        .mipmapLevelBias = from->mipmapLevelBias,
        .minMipmapLevelClamp = from->minMipmapLevelClamp,
        .maxMipmapLevelClamp = from->maxMipmapLevelClamp};
    memcpy(to->addressMode, from->addressMode, sizeof to->addressMode);
    memcpy(to->borderColor, from->borderColor, sizeof to->borderColor);
    return cudaSuccess;
}

/* A view has the driver's layout as far as this. */
static const size_t view_size = offsetof(CUDA_RESOURCE_VIEW_DESC, reserved);

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture,
                                    const struct cudaResourceDesc *resource,
                                    const struct cudaTextureDesc *sampling,
                                    const struct cudaResourceViewDesc *view)
{
    CUDA_RESOURCE_DESC its_resource;
    CUDA_TEXTURE_DESC its_sampling;
    CUDA_RESOURCE_VIEW_DESC its_view = {0};
    if (view)
        memcpy(&its_view, view, view_size);
    return keep_error(runtime_enter()
                        ?: resource_for_driver(resource, &its_resource)
                        ?: sampling_for_driver(sampling, resource, &its_sampling)
                        ?: DRIVER(cuTexObjectCreate, 5000, texture, &its_resource, &its_sampling,
                                  view ? &its_view : NULL));
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *resource,
                                             cudaTextureObject_t texture)
{
    CUDA_RESOURCE_DESC held;
    const cudaError_t status =
        runtime_enter()
            ?: require(resource) ?: DRIVER(cuTexObjectGetResourceDesc, 5000, &held, texture);
    if (!status)
        resource_from_driver(&held, resource);
    return keep_error(status);
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *sampling,
                                            cudaTextureObject_t texture)
{
    CUDA_TEXTURE_DESC held;
    const cudaError_t status =
        runtime_enter()
            ?: require(sampling) ?: DRIVER(cuTexObjectGetTextureDesc, 5000, &held, texture);
    if (status)
        return keep_error(status);
    *sampling = (struct cudaTextureDesc){
        .filterMode = (enum cudaTextureFilterMode)held.filterMode,
        .readMode = held.flags & CU_TRSF_READ_AS_INTEGER ? cudaReadModeElementType
                                                         : cudaReadModeNormalizedFloat,
        .sRGB = (held.flags & CU_TRSF_SRGB) != 0,
        .normalizedCoords = (held.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0,
        .maxAnisotropy = held.maxAnisotropy,
        .mipmapFilterMode = (enum cudaTextureFilterMode)held.mipmapFilterMode,
        .mipmapLevelBias = held.mipmapLevelBias,
        .minMipmapLevelClamp = held.minMipmapLevelClamp,
        .maxMipmapLevelClamp = held.maxMipmapLevelClamp,
        .disableTrilinearOptimization = (held.flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION) != 0,
        .seamlessCubemap = (held.flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0};
    memcpy(sampling->addressMode, held.addressMode, sizeof held.addressMode);
    memcpy(sampling->borderColor, held.borderColor, sizeof held.borderColor);
    return cudaSuccess;
}

cudaError_t cudaGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *view,
                                                 cudaTextureObject_t texture)
{
    CUDA_RESOURCE_VIEW_DESC held;
    const cudaError_t status =
        runtime_enter()
            ?: require(view) ?: DRIVER(cuTexObjectGetResourceViewDesc, 5000, &held, texture);
    if (!status)
        memcpy(view, &held, view_size);
    return keep_error(status);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
                                    const struct cudaResourceDesc *resource)
{
    CUDA_RESOURCE_DESC converted;
    return keep_error(runtime_enter()
                        ?: resource_for_driver(resource, &converted)
                        ?: DRIVER(cuSurfObjectCreate, 5000, surface, &converted));
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *resource,
                                             cudaSurfaceObject_t surface)
{
    CUDA_RESOURCE_DESC held;
    const cudaError_t status =
        runtime_enter()
            ?: require(resource) ?: DRIVER(cuSurfObjectGetResourceDesc, 5000, &held, surface);
    if (!status)
        resource_from_driver(&held, resource);
    return keep_error(status);
}
