/* The calls that make, describe and destroy arrays. */
#include "shim/dryrun/driver/array.h"

#include "policy/rules/texture.h"
#include "shim/dryrun/common/trouble.h"
#include "shim/dryrun/driver/capture.h"

enum {
    MODELLED_FLAGS = CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP |
                     CUDA_ARRAY3D_TEXTURE_GATHER | CUDA_ARRAY3D_COLOR_ATTACHMENT
};

static CUresult check_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    static atomic_bool said;
    if (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        return (CUresult)trouble_unmodelled(&said, "a sparse array, or one that is mapped later,");
    return require(!(shape->Flags & ~(uint32_t)MODELLED_FLAGS))
               ?: array_check_format(shape->Format, shape->NumChannels);
}

static CUresult admit(const CUDA_ARRAY3D_DESCRIPTOR *shape, bool mipmapped,
                      struct context **context)
{
    const CUresult status = context_current(context) ?: require(shape) ?: check_shape(shape);
    if (status)
        return status;
    struct verdicts *verdicts = driver_verdicts();
    texture_judge_array((*context)->gpu->profile, shape, mipmapped, verdicts);
    return (CUresult)verdicts_status(verdicts) ?: capture_forbid_unsafe();
}

static CUresult array_new(void *owner, struct gpu *gpu, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                          struct array **result)
{
    const size_t element = texture_element_size(shape->Format, shape->NumChannels);
    size_t size;
    if (__builtin_mul_overflow(element, shape->Width, &size) ||
        __builtin_mul_overflow(size, shape->Height ?: 1, &size) ||
        __builtin_mul_overflow(size, shape->Depth ?: 1, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct array *array = object_new(OBJECT_ARRAY, sizeof *array, owner, NULL);
    if (!array)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct allocation *allocation;
    const CUresult status =
        allocation_new(array, gpu, MEMORY_DEVICE, ORIGIN_ARRAY, size, &allocation);
    if (status) {
        object_destroy(array);
        return status;
    }
    array->shape = *shape;
    array->element = element;
    array->address = allocation_address(allocation);
    *result = array;
    return CUDA_SUCCESS;
}

CUresult cuArray3DCreate_v2(CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    struct array *array;
    const CUresult status = admit(shape, false, &context)
                                ?: require(handle) ?: array_new(context, context->gpu, shape, &array);
    if (!status)
        *handle = (CUarray)array;
    return status;
}

CUresult cuArrayCreate_v2(CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *flat)
{
    if (!flat)
        return CUDA_ERROR_INVALID_VALUE;
    const CUDA_ARRAY3D_DESCRIPTOR shape = {flat->Width,  flat->Height,      0,
                                           flat->Format, flat->NumChannels, 0};
    return cuArray3DCreate_v2(handle, &shape);
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct array *array;
    const CUresult status = array_find(handle, &array) ?: require(shape);
    if (!status)
        *shape = array->shape;
    return status;
}

CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *flat, CUarray handle)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    const CUresult status =
        cuArray3DGetDescriptor_v2(&shape, handle) ?: require(flat && !shape.Depth);
    if (!status)
        *flat = (CUDA_ARRAY_DESCRIPTOR){shape.Width, shape.Height, shape.Format, shape.NumChannels};
    return status;
}

CUresult cuArrayDestroy(CUarray handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct array *array;
    const CUresult status = array_find(handle, &array);
    /* A level stays until its mipmapped array goes. */
    if (!status && array->object.owner->kind == OBJECT_CONTEXT)
        object_destroy(array);
    return status;
}

/* False once the smallest level is reached. Layers and faces keep their number. */
static bool halve(CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    size_t *const sizes[] = {&shape->Width, &shape->Height, &shape->Depth};
    const size_t count = shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) ? 2 : 3;
    bool changed = false;
    for (size_t i = 0; i < count; i++) {
        changed |= *sizes[i] > 1;
        *sizes[i] /= *sizes[i] > 1 ? 2 : 1;
    }
    return changed;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                unsigned int level_count)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    CUresult status = admit(shape, true, &context) ?: require(handle);
    if (status)
        return status;
    struct mipmap *mipmap = object_new(OBJECT_MIPMAP, sizeof *mipmap, context, NULL);
    if (!mipmap)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUDA_ARRAY3D_DESCRIPTOR level = *shape;
    do
        status = array_new(mipmap, context->gpu, &level, &mipmap->levels[mipmap->level_count++]);
    while (!status && mipmap->level_count < min64(level_count, COUNT_OF(mipmap->levels)) &&
           halve(&level));
    if (status)
        object_destroy(mipmap);
    else
        *handle = (CUmipmappedArray)mipmap;
    return status;
}

CUresult cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray handle, unsigned int level)
{
    SCOPED_LOCK guard = driver_lock();
    struct mipmap *mipmap;
    const CUresult status =
        mipmap_find(handle, &mipmap) ?: require(array && level < mipmap->level_count);
    if (!status)
        *array = (CUarray)mipmap->levels[level];
    return status;
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct mipmap *mipmap;
    const CUresult status = mipmap_find(handle, &mipmap);
    if (!status)
        object_destroy(mipmap);
    return status;
}
