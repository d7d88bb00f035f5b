#include "policy/rules/texture.h"

#include <inttypes.h>

#define MAXIMUM(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_##name

enum {
    CUBE_FACES = 6,
    LEAST_LINEAR_WIDTH = 1 << 27
};

int64_t texture_limit(const struct device *device, CUdevice_attribute attribute)
{
    switch (attribute) {
    case MAXIMUM(TEXTURE1D_WIDTH):
    case MAXIMUM(TEXTURE2D_WIDTH):
    case MAXIMUM(TEXTURE2D_LINEAR_WIDTH):
    case MAXIMUM(SURFACE2D_WIDTH):
        return device->texture_width;
    case MAXIMUM(TEXTURE2D_HEIGHT):
    case MAXIMUM(SURFACE2D_HEIGHT):
        return device->texture_height;
    case MAXIMUM(TEXTURE3D_WIDTH):
    case MAXIMUM(TEXTURE3D_HEIGHT):
    case MAXIMUM(TEXTURE3D_DEPTH):
    case MAXIMUM(SURFACE3D_WIDTH):
    case MAXIMUM(SURFACE3D_HEIGHT):
    case MAXIMUM(SURFACE3D_DEPTH):
        return device->texture_3d_size;
    case MAXIMUM(TEXTURE3D_WIDTH_ALTERNATE):
    case MAXIMUM(TEXTURE3D_HEIGHT_ALTERNATE):
        return known(device->texture_3d_size) ? device->texture_3d_size / 2 : UNKNOWN;
    case MAXIMUM(TEXTURE3D_DEPTH_ALTERNATE):
    case MAXIMUM(TEXTURE1D_LAYERED_WIDTH):
    case MAXIMUM(TEXTURE2D_LAYERED_WIDTH):
    case MAXIMUM(TEXTURE2D_LAYERED_HEIGHT):
    case MAXIMUM(TEXTURE2D_GATHER_WIDTH):
    case MAXIMUM(TEXTURE2D_GATHER_HEIGHT):
    case MAXIMUM(TEXTURE1D_MIPMAPPED_WIDTH):
    case MAXIMUM(TEXTURE2D_MIPMAPPED_WIDTH):
    case MAXIMUM(TEXTURE2D_MIPMAPPED_HEIGHT):
    case MAXIMUM(TEXTURECUBEMAP_WIDTH):
    case MAXIMUM(TEXTURECUBEMAP_LAYERED_WIDTH):
    case MAXIMUM(SURFACE1D_WIDTH):
    case MAXIMUM(SURFACE1D_LAYERED_WIDTH):
    case MAXIMUM(SURFACE2D_LAYERED_WIDTH):
    case MAXIMUM(SURFACE2D_LAYERED_HEIGHT):
    case MAXIMUM(SURFACECUBEMAP_WIDTH):
    case MAXIMUM(SURFACECUBEMAP_LAYERED_WIDTH):
        return device->texture_layer_size;
    case MAXIMUM(TEXTURE1D_LAYERED_LAYERS):
    case MAXIMUM(TEXTURE2D_LAYERED_LAYERS):
    case MAXIMUM(SURFACE1D_LAYERED_LAYERS):
    case MAXIMUM(SURFACE2D_LAYERED_LAYERS):
        return device->texture_layers;
    case MAXIMUM(TEXTURECUBEMAP_LAYERED_LAYERS):
    case MAXIMUM(SURFACECUBEMAP_LAYERED_LAYERS):
        return known(device->texture_layers) ? device->texture_layers / CUBE_FACES * CUBE_FACES
                                             : UNKNOWN;
    case MAXIMUM(TEXTURE1D_LINEAR_WIDTH):
        return device->texture_linear_width;
    case MAXIMUM(TEXTURE2D_LINEAR_HEIGHT):
        return device->texture_pitched_height;
    case MAXIMUM(TEXTURE2D_LINEAR_PITCH):
        return device->texture_pitch;
    default:
        return 0;
    }
}

uint32_t texture_element_size(CUarray_format format, uint32_t channels)
{
    if (channels != 1 && channels != 2 && channels != 4)
        return 0;
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
    case CU_AD_FORMAT_UNORM_INT8X1:
    case CU_AD_FORMAT_UNORM_INT8X2:
    case CU_AD_FORMAT_UNORM_INT8X4:
    case CU_AD_FORMAT_SNORM_INT8X1:
    case CU_AD_FORMAT_SNORM_INT8X2:
    case CU_AD_FORMAT_SNORM_INT8X4:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
    case CU_AD_FORMAT_UNORM_INT16X1:
    case CU_AD_FORMAT_UNORM_INT16X2:
    case CU_AD_FORMAT_UNORM_INT16X4:
    case CU_AD_FORMAT_SNORM_INT16X1:
    case CU_AD_FORMAT_SNORM_INT16X2:
    case CU_AD_FORMAT_SNORM_INT16X4:
        return 2 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4 * channels;
    default:
        return 0;
    }
}

static int64_t as_number(uint64_t value)
{
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

/* Adds at most one verdict for a call, since a driver stops at the first fault too. */
static bool judge_size(const char *kind, const char *dimension, uint64_t size, int64_t limit,
                       const char *fix, struct verdicts *verdicts)
{
    if (!known(limit) && size)
        verdicts_add_unknown(verdicts, RULE_TEXTURE_LIMIT, "the device's texture limits");
    else if (size > (uint64_t)limit)
        verdict_fix(verdicts_add(verdicts, RULE_TEXTURE_LIMIT, CUDA_ERROR_INVALID_VALUE,
                                 as_number(size), limit,
                                 "the %s of a %s is %" PRIu64 "; the limit is %" PRId64, dimension,
                                 kind, size, limit),
                    "%s", fix);
    else
        return true;
    return false;
}

struct array_limits {
    const char *kind;
    int64_t width, height, depth;
};

static struct array_limits limits_of_3d(const struct device *device,
                                        const CUDA_ARRAY3D_DESCRIPTOR *array)
{
    const int64_t size = device->texture_3d_size;
    const int64_t narrow = texture_limit(device, MAXIMUM(TEXTURE3D_WIDTH_ALTERNATE));
    const bool is_narrow = known(narrow) && array->Width <= (uint64_t)narrow &&
                           array->Height <= (uint64_t)narrow &&
                           !(array->Flags & CUDA_ARRAY3D_SURFACE_LDST);
    return (struct array_limits){
        "3D array", size, size,
        is_narrow ? texture_limit(device, MAXIMUM(TEXTURE3D_DEPTH_ALTERNATE)) : size};
}

static struct array_limits limits_of(const struct device *device,
                                     const CUDA_ARRAY3D_DESCRIPTOR *array, bool mipmapped)
{
    const int64_t layer = device->texture_layer_size;
    if (array->Flags & CUDA_ARRAY3D_CUBEMAP)
        return (struct array_limits){"cubemap", layer, layer,
                                     texture_limit(device, MAXIMUM(TEXTURECUBEMAP_LAYERED_LAYERS))};
    if (array->Flags & CUDA_ARRAY3D_LAYERED)
        return (struct array_limits){"layered array", layer, layer, device->texture_layers};
    if (array->Depth)
        return limits_of_3d(device, array);
    if (mipmapped)
        return (struct array_limits){"mipmapped array", layer, layer, 0};
    if (array->Flags & CUDA_ARRAY3D_TEXTURE_GATHER)
        return (struct array_limits){"2D array for gather", layer, layer, 0};
    if (!array->Height && array->Flags & CUDA_ARRAY3D_SURFACE_LDST)
        return (struct array_limits){"1D surface", layer, 0, 0};
    return (struct array_limits){array->Height ? "2D array" : "1D array", device->texture_width,
                                 device->texture_height, 0};
}

static bool judge_channels(CUarray_format format, uint32_t channels, struct verdicts *verdicts)
{
    if (!texture_element_size(format, 1) || texture_element_size(format, channels))
        return true;
    verdict_fix(verdicts_add(verdicts, RULE_TEXTURE_LIMIT, CUDA_ERROR_INVALID_VALUE, channels, 4,
                             "an element has %" PRIu32 " channels; it may have 1, 2 or 4",
                             channels),
                "pad elements of three channels to four");
    return false;
}

/* What is wrong with its extents on every device, or NULL. */
static const char *shape_fault(const CUDA_ARRAY3D_DESCRIPTOR *array)
{
    const bool is_layered = array->Flags & CUDA_ARRAY3D_LAYERED;
    if (!array->Width)
        return "its width must not be 0";
    if (is_layered && !array->Depth)
        return "a layered array needs the number of layers as its depth";
    if (!is_layered && array->Depth && !array->Height)
        return "only a layered array may have a depth and no height";
    if (array->Flags & CUDA_ARRAY3D_TEXTURE_GATHER && (!array->Height || array->Depth))
        return "only a 2D array can be used for gather";
    if (array->Flags & CUDA_ARRAY3D_CUBEMAP &&
        (array->Width != array->Height ||
         (is_layered ? array->Depth % CUBE_FACES != 0 : array->Depth != CUBE_FACES)))
        return "a cubemap must be square, with a depth of 6 for each layer";
    return NULL;
}

static bool judge_shape(const CUDA_ARRAY3D_DESCRIPTOR *array, struct verdicts *verdicts)
{
    const char *fault = shape_fault(array);
    if (fault)
        verdict_fix(verdicts_add(verdicts, RULE_TEXTURE_LIMIT, CUDA_ERROR_INVALID_VALUE, NO_NUMBER,
                                 NO_NUMBER, "the array is %zu x %zu x %zu; %s", array->Width,
                                 array->Height, array->Depth, fault),
                    "give the extents in elements, with 0 only for the dimensions that it lacks");
    return !fault;
}

/* A driver keeps 32 bits of each extent. */
static CUDA_ARRAY3D_DESCRIPTOR as_made(const CUDA_ARRAY3D_DESCRIPTOR *array)
{
    CUDA_ARRAY3D_DESCRIPTOR made = *array;
    made.Width = (uint32_t)array->Width;
    made.Height = (uint32_t)array->Height;
    made.Depth = (uint32_t)array->Depth;
    return made;
}

uint64_t texture_array_size(const CUDA_ARRAY3D_DESCRIPTOR *array, uint32_t levels)
{
    const bool has_layers = array->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    const uint64_t element = texture_element_size(array->Format, array->NumChannels);
    uint64_t total = 0;
    for (uint32_t level = 0; level < (levels ?: 1) && level < 32; level++) {
        const uint64_t width = (uint32_t)array->Width >> level;
        const uint64_t height = (uint32_t)array->Height >> level;
        const uint64_t depth = (uint32_t)array->Depth >> (has_layers ? 0 : level);
        if (level && !width && !height && (has_layers || !depth))
            break;
        uint64_t size;
        if (__builtin_mul_overflow(element * (width ?: 1), height ?: 1, &size) ||
            __builtin_mul_overflow(size, depth ?: 1, &size) ||
            __builtin_add_overflow(total, size, &total) || total > INT64_MAX)
            return INT64_MAX;
    }
    return total;
}

void texture_judge_array(const struct device *device, const CUDA_ARRAY3D_DESCRIPTOR *given,
                         bool mipmapped, struct verdicts *verdicts)
{
    const CUDA_ARRAY3D_DESCRIPTOR made = as_made(given), *array = &made;
    static const char fix[] = "split the data over several arrays, or keep it in linear memory";
    const struct array_limits limits = limits_of(device, array, mipmapped);
    const bool has_layers = array->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    if (judge_channels(array->Format, array->NumChannels, verdicts) &&
        judge_shape(array, verdicts) &&
        judge_size(limits.kind, "width", array->Width, limits.width, fix, verdicts) &&
        judge_size(limits.kind, "height", array->Height, limits.height, fix, verdicts))
        judge_size(limits.kind, has_layers ? "number of layers" : "depth", array->Depth,
                   limits.depth, fix, verdicts);
}

static bool judge_alignment(const char *what, uint64_t value, int64_t alignment, const char *fix,
                            struct verdicts *verdicts)
{
    const int64_t excess = (int64_t)(value % (uint64_t)alignment);
    if (excess)
        verdict_fix(verdicts_add(verdicts, RULE_TEXTURE_LIMIT, CUDA_ERROR_INVALID_VALUE, excess,
                                 alignment,
                                 "the %s of a texture must be a multiple of %" PRId64
                                 " bytes; it is %" PRId64 " past one",
                                 what, alignment, excess),
                    "%s", fix);
    return !excess;
}

int64_t texture_linear_limit(const struct device *device, uint32_t element)
{
    /* The attribute is what 16-byte elements get. Only here is it known what smaller ones get. */
    return device->arch == 90 && device->texture_linear_width > 0 && element
               ? min64(device->texture_linear_width, INT32_MAX) * 16 / max64(element, 4)
               : UNKNOWN;
}

void texture_judge_resource(const struct device *device, const CUDA_RESOURCE_DESC *resource,
                            int64_t linear_limit, struct verdicts *verdicts)
{
    static const char split[] = "split the data over several textures, or read it with __ldg";
    static const char start[] = "start the texture at the start of an allocation, and add the "
                                "offset in the kernel";
    static const char pitched[] = "pitched texture";
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        const __typeof__(resource->res.linear) *memory = &resource->res.linear;
        const uint32_t element = texture_element_size(memory->format, memory->numChannels);
        const uint64_t width = element ? memory->sizeInBytes / element : 0;
        const int64_t limit =
            known(linear_limit) ? linear_limit : texture_linear_limit(device, element);
        if (!judge_channels(memory->format, memory->numChannels, verdicts) ||
            !judge_alignment("address", memory->devPtr, TEXTURE_ALIGNMENT, start, verdicts))
            return;
        if (known(limit))
            judge_size("texture over linear memory", "width", width, limit, split, verdicts);
        else if (width > (uint64_t)max64(device->texture_linear_width, LEAST_LINEAR_WIDTH))
            verdicts_add_unknown(verdicts, RULE_TEXTURE_LIMIT,
                                 "the widest linear texture of this format");
    } else if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
        const __typeof__(resource->res.pitch2D) *memory = &resource->res.pitch2D;
        if (judge_channels(memory->format, memory->numChannels, verdicts) &&
            judge_alignment("address", memory->devPtr, TEXTURE_ALIGNMENT, start, verdicts) &&
            judge_alignment("pitch", memory->pitchInBytes, TEXTURE_PITCH_ALIGNMENT,
                            "allocate it with cudaMallocPitch, and pass the pitch that this gives",
                            verdicts) &&
            judge_size(pitched, "width", memory->width, device->texture_width, split, verdicts) &&
            judge_size(pitched, "height", memory->height, device->texture_pitched_height, split,
                       verdicts))
            judge_size(pitched, "pitch", memory->pitchInBytes, device->texture_pitch, split,
                       verdicts);
    }
}
