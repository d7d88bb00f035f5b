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

/* For a texture over linear or pitched memory. An array was judged when it was made. */
void texture_judge_resource(const struct device *device, const CUDA_RESOURCE_DESC *resource,
                            struct verdicts *verdicts);
