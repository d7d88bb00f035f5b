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

/* Positions in one channel of one sample, or taps of one filter. */
static int64_t positions(const struct tensor *tensor)
{
    return tensor_elements(tensor) / max64(tensor->dimensions[0] * tensor->dimensions[1], 1);
}

/* Tensor cores take channels in groups of 16 bytes. */
static int64_t channel_group(const struct tensor *tensor)
{
    return 128 / tensor->type.bits;
}

static int64_t padded_bytes(struct tensor tensor)
{
    tensor.dimensions[1] = round_up(tensor.dimensions[1], channel_group(&tensor));
    return tensor_bytes(&tensor);
}

static int64_t copy_if_unaligned(const struct tensor *tensor)
{
    return tensor->dimensions[1] % channel_group(tensor) ? padded_bytes(*tensor) : 0;
}

/* Most of it is copies of the operands, with their channels last and padded. */
int64_t convolution_workspace(const struct convolution *convolution)
{
    const struct tensor *x = &convolution->x, *w = &convolution->w, *y = &convolution->y;
    const bool forward = convolution->pass == FORWARD, is_wide = x->type.bits >= 32;
    const int64_t channels = x->dimensions[1];
    const int64_t partial_sums = convolution->pass == BACKWARD_FILTER ? INT64_C(4) * MIB : 0;

    /* These have kernels of their own: depthwise filters, and the first layer on an image. */
    const bool is_depthwise = w->dimensions[1] == 1 && channels > 1;
    const bool on_image = channels <= 4 && x->rank == 4, is_small = positions(w) <= 16;
    if (is_depthwise || x->type.bits == 64 || (on_image && is_small && forward && !is_wide))
        return 0;
    if (x->channels_last && channels > 1 && positions(x) > 1)
        return copy_if_unaligned(x) + copy_if_unaligned(y) + partial_sums;
    if (on_image && is_wide && (is_small || convolution->pass == BACKWARD_DATA))
        return 0;

    /* A 1x1 filter is a matrix product, which needs no copies if its rows are aligned. */
    if (positions(w) == 1 && positions(x) == positions(y)) {
        if (!partial_sums && positions(x) % 4 == 0)
            return 0;
        if (partial_sums && positions(x) % channel_group(x) == 0)
            return min64(x->dimensions[0] * tensor_elements(w) * 4, INT64_C(16) * MIB);
    }
    const bool writes_in_place = forward && is_wide && !on_image && y->dimensions[1] > channels;
    return padded_bytes(*x) + padded_bytes(*w) + (writes_in_place ? 0 : padded_bytes(*y)) +
           partial_sums;
}

/* Where query heads share their keys, each first gets gradients of its own for keys and values. */
int64_t attention_workspace(const struct tensor *query, const struct tensor *key, bool backward)
{
    const int64_t heads = query->dimensions[1], key_heads = max64(key->dimensions[1], 1);
    return 256 + (backward && heads > key_heads ? 2 * tensor_bytes(key) / key_heads * heads : 0);
}

int64_t batch_norm_workspace(const struct tensor *x, bool backward)
{
    if (!x->channels_last)
        return 0;
    return tensor_elements(x) / (backward ? 12 : x->type.bits >= 32 ? 8 : 20);
}
