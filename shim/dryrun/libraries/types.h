/* The data types of CUDA's libraries, each of which numbers them in its own way. */
#pragma once

#include "policy/rules/library_types.h"
#include "shim/dryrun/libraries/call.h"

struct data_type {
    enum type_family family;
    int32_t bits;
    bool is_complex;
};

/* A number that is not known gives an ordinary type of 32 bits. */
struct data_type type_of_cuda(int32_t number);
struct data_type type_of_cudnn(int32_t number);
struct data_type type_of_nccl(int32_t number);

/* Reports a type that the call's library refuses, or is slow at, on the call's device. */
enum outcome type_judge(const struct call *call, struct data_type type);
