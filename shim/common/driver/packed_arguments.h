/* The driver API's other way to pass a kernel its arguments: all of them in one buffer. */
#pragma once

#include <cuda.h>

#include "policy/base/span.h"
#include "policy/code/common/image.h"
#include "policy/rules/launch.h"

/* From a launch's `extra` list, which may be NULL. Empty if it names no buffer. */
static inline struct span packed_arguments(void *const *extra)
{
    struct span packed = {0};
    for (size_t i = 0; extra && extra[i] != CU_LAUNCH_PARAM_END; i += 2) {
        if (extra[i] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed.data = extra[i + 1];
        else if (extra[i] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[i + 1])
            packed.size = *(const size_t *)extra[i + 1];
        else
            break;
    }
    return packed.data ? packed : (struct span){0};
}

static inline void launch_take_buffer(struct launch *launch, void *const *extra)
{
    const struct span packed = packed_arguments(extra);
    launch->has_buffer = packed.data != NULL;
    launch->buffer_bytes = packed.size < UINT32_MAX ? (uint32_t)packed.size : UINT32_MAX;
}

/* The bytes of one argument, in either form of a launch. Empty if the launch does not give it. */
static inline struct span argument_at(void *const *arguments, struct span packed, size_t index,
                                      struct kernel_parameter parameter)
{
    struct span value = {0};
    if (!arguments)
        span_slice(packed, parameter.offset, parameter.size, &value);
    else if (arguments[index])
        value = span_of(arguments[index], parameter.size);
    return value;
}
