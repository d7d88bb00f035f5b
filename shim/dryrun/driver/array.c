#include "shim/dryrun/driver/array.h"

#include "policy/rules/texture.h"
#include "shim/dryrun/common/trouble.h"

CUresult array_find(CUarray handle, struct array **array)
{
    *array = object_find(handle, OBJECT_ARRAY);
    return driver_ready() ?: *array ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult mipmap_find(CUmipmappedArray handle, struct mipmap **mipmap)
{
    *mipmap = object_find(handle, OBJECT_MIPMAP);
    return driver_ready() ?: *mipmap ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult array_check_format(CUarray_format format, uint32_t channels)
{
    static atomic_bool said;
    if (!texture_element_size(format, 1) && format > CU_AD_FORMAT_FLOAT &&
        format <= CU_AD_FORMAT_SNORM_INT16X4)
        return (CUresult)trouble_unmodelled(
            &said, "an array or texture of a block-compressed, packed or video format");
    return require(texture_element_size(format, channels));
}

static bool fits(size_t start, size_t count, size_t size)
{
    return start <= size && count <= size - start;
}

/* The members of CUDA_MEMCPY3D that describe one end. */
struct copy_end {
    CUarray array;
    size_t x, y, z;
    CUmemorytype *type;
    CUdeviceptr *address;
    size_t *pitch, *rows;
};

static CUresult resolve_end(const CUDA_MEMCPY3D *copy, struct copy_end end)
{
    if (*end.type != CU_MEMORYTYPE_ARRAY)
        return CUDA_SUCCESS;
    struct array *array;
    const CUresult status = array_find(end.array, &array);
    if (status)
        return status;
    *end.type = CU_MEMORYTYPE_DEVICE;
    *end.address = array->address;
    *end.pitch = array->shape.Width * array->element;
    *end.rows = array->shape.Height ?: 1;
    return require(fits(end.x, copy->WidthInBytes, *end.pitch) &&
                   fits(end.y, copy->Height, *end.rows) &&
                   fits(end.z, copy->Depth, array->shape.Depth ?: 1) &&
                   end.x % array->element == 0 && copy->WidthInBytes % array->element == 0);
}

CUresult array_resolve_copy(CUDA_MEMCPY3D *c)
{
    return resolve_end(c, (struct copy_end){c->srcArray, c->srcXInBytes, c->srcY, c->srcZ,
                                            &c->srcMemoryType, &c->srcDevice, &c->srcPitch,
                                            &c->srcHeight})
               ?: resolve_end(c, (struct copy_end){c->dstArray, c->dstXInBytes, c->dstY, c->dstZ,
                                                   &c->dstMemoryType, &c->dstDevice, &c->dstPitch,
                                                   &c->dstHeight});
}
