/*
 * How the stand-in runtime reaches the driver, and each thread's device and last error. Like a
 * real runtime it finds every call through cuGetProcAddress, so the shim sees the same traffic.
 *
 * No lock is held during a driver call: the shim may take the loader's lock there, which a thread
 * that registers kernels from a constructor already holds.
 */
#pragma once

#include <stdatomic.h>

#include "policy/base/base.h"
#include "shim/dryrun/common/driver_api.h"
#include "shim/dryrun/runtime/api.h"

enum {
    MOST_DEVICES = 64
};

struct driver_call {
    const char *name;
    int32_t version;
    _Atomic(void *) addresses[2]; /* by per_thread_stream */
};

/* Never NULL: for a call that the driver lacks, a function that returns the error. */
void *driver_address(struct driver_call *call);

/* Makes a driver call with the signature that it had in this CUDA version. */
#define DRIVER(name, version, ...)                                                                 \
    __extension__({                                                                                \
        static struct driver_call call_##name = {#name, version, {NULL, NULL}};                    \
        (cudaError_t)((PFN_##name##_v##version)driver_address(&call_##name))(__VA_ARGS__);         \
    })

/* Starts the driver, or fails as it did the first time. */
cudaError_t runtime_start(void);

/* Also gives the thread its device's primary context, unless it already has a context. */
cudaError_t runtime_enter(void);

/* The id of the context that runtime_enter() last found. A reset gives it a new one. */
uint64_t runtime_context_id(void);

extern _Thread_local cudaError_t last_error;

/* Keeps a failure for cudaGetLastError. Every export returns through it. */
static inline cudaError_t keep_error(cudaError_t status)
{
    if (status && status != cudaErrorNotReady)
        last_error = status;
    return status;
}

static inline cudaError_t require(bool condition)
{
    return condition ? cudaSuccess : cudaErrorInvalidValue;
}

static inline CUdeviceptr address_of(const void *pointer)
{
    return (CUdeviceptr)(uintptr_t)pointer;
}
