#include "shim/dryrun/runtime/arrays.h"

#include "shim/dryrun/common/trouble.h"

static const struct format {
    enum cudaChannelFormatKind kind;
    int bits;
    unsigned int channels; /* 0: one, two or four */
    CUarray_format format;
} formats[] = {
    {cudaChannelFormatKindUnsigned, 8, 0, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, 0, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, 0, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindSigned, 8, 0, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, 0, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, 0, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, 0, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, 0, CU_AD_FORMAT_FLOAT},
#define NORMALIZED(bits, channels)                                                                 \
    {cudaChannelFormatKindUnsignedNormalized##bits##X##channels, bits, channels,                   \
     CU_AD_FORMAT_UNORM_INT##bits##X##channels},                                                   \
    {                                                                                              \
        cudaChannelFormatKindSignedNormalized##bits##X##channels, bits, channels,                  \
            CU_AD_FORMAT_SNORM_INT##bits##X##channels                                              \
    }
    NORMALIZED(8, 1),
    NORMALIZED(8, 2),
    NORMALIZED(8, 4),
    NORMALIZED(16, 1),
    NORMALIZED(16, 2),
    NORMALIZED(16, 4),
};

/* 0 unless there are one, two or four of the same size. */
static unsigned int count_channels(const struct cudaChannelFormatDesc *channel)
{
    if (!channel->z && !channel->w)
        return !channel->y ? 1 : channel->y == channel->x ? 2 : 0;
    return channel->y == channel->x && channel->z == channel->x && channel->w == channel->x ? 4 : 0;
}

cudaError_t format_for_driver(const struct cudaChannelFormatDesc *channel, CUarray_format *format,
                              unsigned int *channels)
{
    static atomic_bool said;
    if (!channel)
        return cudaErrorInvalidValue;
    if (channel->f == cudaChannelFormatKindNV12 ||
        channel->f >= cudaChannelFormatKindUnsignedBlockCompressed1)
        return (cudaError_t)trouble_unmodelled(
            &said, "an array or texture of a block-compressed, packed or video format");
    *channels = count_channels(channel);
    for (const struct format *row = formats; *channels && row < formats + COUNT_OF(formats);
         row++) {
        if (row->kind == channel->f && row->bits == channel->x &&
            (!row->channels || row->channels == *channels)) {
            *format = row->format;
            return cudaSuccess;
        }
    }
    return cudaErrorInvalidChannelDescriptor;
}

struct cudaChannelFormatDesc format_from_driver(CUarray_format format, unsigned int channels)
{
    for (const struct format *row = formats; row < formats + COUNT_OF(formats); row++)
        if (row->format == format)
            return (struct cudaChannelFormatDesc){row->bits, channels > 1 ? row->bits : 0,
                                                  channels > 2 ? row->bits : 0,
                                                  channels > 2 ? row->bits : 0, row->kind};
    return (struct cudaChannelFormatDesc){.f = cudaChannelFormatKindNone};
}

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

/* The flags have the same values in both APIs. */
static cudaError_t shape_for_driver(const struct cudaChannelFormatDesc *channel,
                                    struct cudaExtent extent, unsigned int flags,
                                    CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    *shape = (CUDA_ARRAY3D_DESCRIPTOR){extent.width, extent.height, extent.depth, .Flags = flags};
    return runtime_enter()
               ?: require(extent.width)
               ?: format_for_driver(channel, &shape->Format, &shape->NumChannels);
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *channel,
                              struct cudaExtent extent, unsigned int flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    if (array)
        *array = NULL;
    return keep_error(shape_for_driver(channel, extent, flags, &shape)
                          ?: DRIVER(cuArray3DCreate, 3020, (CUarray *)array, &shape));
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *channel,
                            size_t width, size_t height, unsigned int flags)
{
    return cudaMalloc3DArray(array, channel, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *array,
                                     const struct cudaChannelFormatDesc *channel,
                                     struct cudaExtent extent, unsigned int levels,
                                     unsigned int flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    if (array)
        *array = NULL;
    return keep_error(
        shape_for_driver(channel, extent, flags, &shape)
            ?: DRIVER(cuMipmappedArrayCreate, 5000, (CUmipmappedArray *)array, &shape, levels));
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    const cudaError_t status = runtime_enter();
    return keep_error(status || !array ? status : DRIVER(cuArrayDestroy, 2000, (CUarray)array));
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array)
{
    const cudaError_t status = runtime_enter();
    return keep_error(
        status || !array ? status : DRIVER(cuMipmappedArrayDestroy, 5000, (CUmipmappedArray)array));
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *channel, struct cudaExtent *extent,
                             unsigned int *flags, cudaArray_t array)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    const cudaError_t status =
        runtime_enter() ?: DRIVER(cuArray3DGetDescriptor, 3020, &shape, (CUarray)array);
    if (!status && channel)
        *channel = format_from_driver(shape.Format, shape.NumChannels);
    if (!status && extent)
        *extent = (struct cudaExtent){shape.Width, shape.Height, shape.Depth};
    if (!status && flags)
        *flags = shape.Flags;
    return keep_error(status);
}

cudaError_t array_sizes(cudaArray_const_t array, size_t *element, size_t *row)
{
    struct cudaChannelFormatDesc channel;
    struct cudaExtent extent;
    const cudaError_t status = cudaArrayGetInfo(&channel, &extent, NULL, (cudaArray_t)array);
    if (status)
        return status;
    const size_t size = (size_t)(channel.x + channel.y + channel.z + channel.w) / 8;
    if (element)
        *element = size;
    if (row)
        *row = size * extent.width;
    return require(size);
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *width,
                                                 const struct cudaChannelFormatDesc *channel,
                                                 int device)
{
    CUarray_format format = CU_AD_FORMAT_FLOAT;
    unsigned int channels = 0;
    return keep_error(
        runtime_start()
            ?: format_for_driver(channel, &format, &channels)
            ?: DRIVER(cuDeviceGetTexture1DLinearMaxWidth, 11010, width, format, channels, device));
}
