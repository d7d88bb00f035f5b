/* --record: what happens around the calls that copy, wait, or queue a host function. */
#pragma once

#include "policy/rules/memory.h"
#include "shim/preload/base/call.h"
#include "shim/preload/results/pending.h"

struct copy_call {
    struct call call;
    CUDA_MEMCPY3D copy; /* any form of copy, restated as the most general one */
    bool is_asynchronous;
    CUstream stream; /* never NULL: a default stream has its own handle */
};

static inline bool call_is_recorded(const struct call *call)
{
    return recorder_process() && call->watched;
}

/* MEMORY_PINNED or MEMORY_PAGEABLE for a copy from a device to the host; else MEMORY_DEVICE. */
enum memory_kind copy_read_target(const struct driver *driver, const CUDA_MEMCPY3D *copy);

bool stream_is_capturing(const struct driver *driver, CUstream stream);

/* The after() functions leave the call. */
void copy_before(const struct copy_call *call);
CUresult copy_after(const struct copy_call *call, CUresult status);
CUresult wait_after(const struct call *call, CUresult status);

/* A program's host function, of either type, that must not run before its input is recorded. */
struct host_function {
    CUhostFn function;
    CUstreamCallback callback;
    void *data;
    struct stream_mark mark;
};

/* The data to queue with one of the two functions below, which free it. NULL if there is no need.
 */
struct host_function *host_function_wrap(const struct call *call, CUstream stream,
                                         struct host_function function);
void host_function_run(void *wrapped);
void host_function_run_callback(CUstream stream, CUresult status, void *wrapped);
CUresult host_function_after(const struct call *call, CUresult status,
                             struct host_function *wrapped);
