/* Arrays and texture objects, in the driver and in a shared runtime. */
#include "hooks/handlers/driver.h"
#include "hooks/handlers/runtime.h"
#include "shim/preload/calls/textures.h"
#include "shim/preload/registry/memory_map.h"

/* After driver.h, which must be the first to include CUDA's headers. */
#include <texture_types.h>

CUresult on_array(CUarray *out, const CUDA_ARRAY_DESCRIPTOR *flat)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    if (flat)
        shape = (CUDA_ARRAY3D_DESCRIPTOR){flat->Width,  flat->Height,      0,
                                          flat->Format, flat->NumChannels, 0};
    struct texture_call call = {.array = flat ? &shape : NULL};
    const __typeof__(&on_array) real = hook_enter(&call.call, CALLER);
    if (texture_before(&call) == ANSWER_REFUSE)
        return call.call.refusal;
    return array_after(&call, real(out, flat), out);
}

CUresult on_array_3d(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    struct texture_call call = {.array = shape};
    const __typeof__(&on_array_3d) real = hook_enter(&call.call, CALLER);
    if (texture_before(&call) == ANSWER_REFUSE)
        return call.call.refusal;
    return array_after(&call, real(out, shape), out);
}

CUresult on_mipmap(CUmipmappedArray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned int levels)
{
    struct texture_call call = {.array = shape, .mipmapped = true, .levels = levels};
    const __typeof__(&on_mipmap) real = hook_enter(&call.call, CALLER);
    if (texture_before(&call) == ANSWER_REFUSE)
        return call.call.refusal;
    return array_after(&call, real(out, shape, levels), out);
}

CUresult on_array_destroy(CUarray array)
{
    struct call call;
    const __typeof__(&on_array_destroy) real = hook_enter(&call, CALLER);
    if (call.watched)
        memory_map_remove_object((uintptr_t)array);
    return call_leave(&call, real(array));
}

CUresult on_mipmap_destroy(CUmipmappedArray array)
{
    struct call call;
    const __typeof__(&on_mipmap_destroy) real = hook_enter(&call, CALLER);
    if (call.watched)
        memory_map_remove_object((uintptr_t)array);
    return call_leave(&call, real(array));
}

CUresult on_texture(CUtexObject *out, const CUDA_RESOURCE_DESC *resource,
                    const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    struct texture_call call = {.resource = resource};
    const __typeof__(&on_texture) real = hook_enter(&call.call, CALLER);
    if (texture_before(&call) == ANSWER_REFUSE)
        return call.call.refusal;
    return texture_after(&call, real(out, resource, sampling, view));
}

cudaError_t on_runtime_array(cudaArray_t *out, const struct cudaChannelFormatDesc *format,
                             size_t width, size_t height, unsigned int flags)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_array) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, format, width, height, flags));
}

cudaError_t on_runtime_array_3d(cudaArray_t *out, const struct cudaChannelFormatDesc *format,
                                struct cudaExtent extent, unsigned int flags)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_array_3d) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, format, extent, flags));
}

cudaError_t on_runtime_mipmap(cudaMipmappedArray_t *out, const struct cudaChannelFormatDesc *format,
                              struct cudaExtent extent, unsigned int levels, unsigned int flags)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_mipmap) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, format, extent, levels, flags));
}

cudaError_t on_runtime_texture(cudaTextureObject_t *out, const struct cudaResourceDesc *resource,
                               const struct cudaTextureDesc *sampling,
                               const struct cudaResourceViewDesc *view)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_texture) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, resource, sampling, view));
}
