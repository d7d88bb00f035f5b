/* The limits on arrays, textures and surfaces. */
#pragma once

#include <cuda.h>

#include "policy/device/device.h"
#include "policy/rules/rule.h"

/* The same on every GPU that CUDA 12 supports. */
enum {
    TEXTURE_ALIGNMENT = 512,
    TEXTURE_PITCH_ALIGNMENT = 32
};

/*
 * What the device answers for one of the CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE and _SURFACE
 * attributes, which may be UNKNOWN. 0 for any other attribute.
 */
int64_t texture_limit(const struct device *device, CUdevice_attribute attribute);

/* The bytes of one element. 0 for a block-compressed or video format, or one that is not valid. */
uint32_t texture_element_size(CUarray_format format, uint32_t channels);

void texture_judge_array(const struct device *device, const CUDA_ARRAY3D_DESCRIPTOR *array,
                         bool mipmapped, struct verdicts *verdicts);

/* The bytes of its elements, with those of `levels` mipmap levels. A driver pads them. */
uint64_t texture_array_size(const CUDA_ARRAY3D_DESCRIPTOR *array, uint32_t levels);

/* The most elements of this many bytes in a texture over linear memory, or UNKNOWN. */
int64_t texture_linear_limit(const struct device *device, uint32_t element);

/*
 * For a texture over linear or pitched memory. An array was judged when it was made.
 * `linear_limit` is the driver's own answer in place of texture_linear_limit()'s, or UNKNOWN.
 */
void texture_judge_resource(const struct device *device, const CUDA_RESOURCE_DESC *resource,
                            int64_t linear_limit, struct verdicts *verdicts);
