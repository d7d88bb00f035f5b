#include "shim/dryrun/libraries/dnn_sizes.h"

int64_t tensor_elements(const struct tensor *tensor)
{
    int64_t elements = 1;
    for (int32_t i = 0; i < tensor->rank; i++)
        elements *= tensor->dimensions[i];
    return elements;
}

int64_t tensor_bytes(const struct tensor *tensor)
{
    return tensor_elements(tensor) * tensor->type.bits / 8;
}

int64_t convolution_workspace(const struct convolution *convolution)
{
    (void)convolution;
    return 0;
}

int64_t attention_backward_workspace(const struct tensor *query)
{
    (void)query;
    return 0;
}
