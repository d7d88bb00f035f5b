/* The libraries' structures that the stand-ins fill. The comment names each in its own header. */
#pragma once

#include "policy/base/base.h"

enum {
    MOST_SPREAD_GPUS = 64
};

/* cublasLtMatmulAlgo_t */
struct lt_algorithm {
    uint64_t data[8];
};

/* cublasLtMatmulHeuristicResult_t */
struct lt_heuristic_result {
    struct lt_algorithm algorithm;
    size_t workspace;
    int32_t status;
    float waves;
    int32_t reserved[4];
};

/* cudnnConvolutionFwdAlgoPerf_t, and the same for the backward passes */
struct convolution_result {
    int32_t algorithm;
    int32_t status;
    float milliseconds;
    size_t memory;
    int32_t deterministic;
    int32_t math;
    int32_t reserved[3];
};

/* cudaXtDesc */
struct spread_parts {
    int32_t version;
    int32_t count;
    int32_t gpus[MOST_SPREAD_GPUS];
    void *data[MOST_SPREAD_GPUS];
    size_t sizes[MOST_SPREAD_GPUS];
    void *state;
};

/* cudaLibXtDesc */
struct spread_descriptor {
    int32_t version;
    struct spread_parts *parts;
    int32_t library;
    int32_t format;
    void *plan;
};
