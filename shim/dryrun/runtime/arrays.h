/* Arrays and their formats, as the runtime describes them and as the driver does. */
#pragma once

#include "shim/dryrun/runtime/state.h"

cudaError_t format_for_driver(const struct cudaChannelFormatDesc *channel, CUarray_format *format,
                              unsigned int *channels);
struct cudaChannelFormatDesc format_from_driver(CUarray_format format, unsigned int channels);

/* The bytes of one element, and of one row. Either result may be NULL. */
cudaError_t array_sizes(cudaArray_const_t array, size_t *element, size_t *row);
