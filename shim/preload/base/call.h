/*
 * One intercepted call. It may pass several hooks, and only the first driver hook watches it. The
 * hooks below that one only forward, which covers cuvet's own queries and a second preload.
 */
#pragma once

#include <cuda.h>

#include "policy/rules/launch.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/base/thread_local.h"

/* How far the driver hooks have dealt with a runtime call. The value only increases. */
enum runtime_progress {
    RUNTIME_NOT_SEEN,
    RUNTIME_LOAD_EXPLAINED, /* its module could not be loaded, and a finding says why */
    RUNTIME_JUDGED          /* its launch or allocation reached the driver, and was judged there */
};

/* A call into a CUDA runtime. The driver calls that the runtime makes for it point to this. */
struct runtime_call {
    const char *api;
    const void *caller;
    const void *kernel;          /* as the program named it, or NULL */
    const struct launch *launch; /* or NULL */
    const char *symbol;          /* the kernel's, from CUPTI or from a look-up within the call */
    int32_t major;
    enum runtime_progress progress;
};

/* NVIDIA's code lies between one hook and the next, so this cannot be passed as an argument. */
struct calls_in_progress {
    bool in_hook;      /* a driver hook is watching a call */
    bool is_explained; /* a finding says why that call failed, or none is wanted */
    const char *api;   /* its name, unless it is a warm launch; NULL between calls */
    struct runtime_call *runtime;
};

extern THREAD_LOCAL struct calls_in_progress calls_in_progress;

/* A call into the driver. */
struct call {
    const char *api;
    const void *caller;
    struct runtime_call *runtime; /* the runtime call that led to it, or NULL */
    bool watched;                 /* if not, the shim leaves it alone */
    CUresult refusal;             /* with ANSWER_REFUSE */
};

/* What the shim tells a hook before a call. */
enum answer {
    ANSWER_FORWARD,         /* make the call as it came, then call the shim's after() */
    ANSWER_FORWARD_CHANGED, /* make the changed calls in its place, then call after() */
    ANSWER_REFUSE           /* make no call and return `refusal`; the shim is done with it */
};

/* call_leave() or call_refuse_if() must follow. */
static inline struct call call_enter(const char *api, const void *caller)
{
    const bool watched = !calls_in_progress.in_hook && registry_usable();
    if (watched) {
        calls_in_progress.in_hook = true;
        calls_in_progress.is_explained = false;
        calls_in_progress.api = api;
    }
    return (struct call){api, caller, calls_in_progress.runtime, watched, CUDA_SUCCESS};
}

/* Is told of every watched call that fails, just before it is left. NULL until CUDA has started. */
typedef void failure_observer(const struct call *call, CUresult status);
extern HIDDEN failure_observer *_Atomic call_on_failure;

/* Whether --record or --hang-timeout needs to see waits and copies that succeed. */
extern HIDDEN _Atomic bool call_needs_detail;

static inline CUresult call_leave(const struct call *call, CUresult status)
{
    if (!call->watched)
        return status;
    if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY && call_on_failure)
        call_on_failure(call, status);
    calls_in_progress.in_hook = false;
    calls_in_progress.api = NULL;
    return status;
}

/* Answers ANSWER_FORWARD for a status of 0. Otherwise it leaves the call, and refuses it. */
static inline enum answer call_refuse_if(struct call *call, int32_t status)
{
    if (!status)
        return ANSWER_FORWARD;
    call_leave(call, CUDA_SUCCESS);
    call->refusal = (CUresult)status;
    return ANSWER_REFUSE;
}

/* The name and the place of the call that the program itself made. */
static inline const char *call_api(const struct call *call)
{
    return call->runtime ? call->runtime->api : call->api;
}

static inline const void *call_site(const struct call *call)
{
    return call->runtime ? call->runtime->caller : call->caller;
}

static inline void call_advance_runtime(const struct call *call, enum runtime_progress progress)
{
    if (call->runtime && call->runtime->progress < progress)
        call->runtime->progress = progress;
}
