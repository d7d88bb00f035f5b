/*
 * Estimates of the workspaces that cuDNN's first choice of engine asks for. They were fitted to
 * cuDNN 9.19 on an H100, and are used for every device.
 */
#pragma once

#include "shim/dryrun/libraries/types.h"

enum {
    MOST_DIMENSIONS = 8
};

/* Batch first, then channels, then space. For a filter: outputs, inputs of one group, space. */
struct tensor {
    struct data_type type;
    int32_t rank;
    int64_t dimensions[MOST_DIMENSIONS];
    bool channels_last;
};

int64_t tensor_elements(const struct tensor *tensor);
int64_t tensor_bytes(const struct tensor *tensor);

struct convolution {
    enum {
        FORWARD,
        BACKWARD_DATA,
        BACKWARD_FILTER
    } pass;
    struct tensor x, w, y;
};

int64_t convolution_workspace(const struct convolution *convolution);

/* Both are [batch, heads, ...]. cuDNN's front end adds the larger part of a backward workspace. */
int64_t attention_workspace(const struct tensor *query, const struct tensor *key, bool backward);

/* In the persistent mode; the others need none. */
int64_t batch_norm_workspace(const struct tensor *x, bool backward);
