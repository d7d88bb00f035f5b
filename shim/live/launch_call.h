/*
 * A kernel launch, or a kernel node on its way into a graph. The warm path is inline, here: it
 * takes no lock, allocates nothing and asks the driver nothing.
 */
#pragma once

#include "shim/live/sight.h"

struct launch_call {
    struct call call;
    const void *handle;
    struct launch launch;
    CUstream stream;
    void **parameters;
    void **extra;
    struct sight *sight; /* NULL on the warm path */
    bool vetted;
};

/* Returns the code to refuse the launch with, or 0. */
int32_t launch_vet_cold(struct launch_call *call);
void launch_after_cold(struct launch_call *call, CUresult status);

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE int32_t launch_vet(struct launch_call *call, struct thread *thread)
{
    if (!thread ||
        thread->generation != atomic_load_explicit(&sight_generation, memory_order_relaxed))
        return launch_vet_cold(call);
    const struct sight_slot *slot = thread_slot(thread, call->handle, thread->device);
    const bool warm = (bounds_hold(&slot->bounds, &call->launch) &&
                       !extent_given(call->launch.cluster)) ||
                      (slot->sight && !slot->sight->checks_pointers &&
                       envelope_holds(&slot->sight->envelope, &call->launch));
    if (!warm)
        return launch_vet_cold(call);
    thread_count(thread, COUNT_LAUNCHES);
    return 0;
}

ALWAYS_INLINE bool launch_before(struct launch_call *call)
{
    if (!call_enter(&call->call))
        return true;
    struct runtime_call *outer = here.outer;
    if (outer && outer->launch && (uint32_t)outer->launch->shared == call->launch.shared) {
        outer->handled = true;
        call->launch.shared = outer->launch->shared;
    }
    /* Among thousands of kernels the slot is in no cache: fetch it while the driver works. */
    struct thread *thread = here.thread;
    if (thread && thread->vets_after) {
        __builtin_prefetch(&thread->slots[thread_first_slot(thread, call->handle)]);
        return true;
    }
    call->vetted = true;
    const int32_t refusal = launch_vet(call, thread);
    return !refusal || call_refuse(&call->call, refusal);
}

ALWAYS_INLINE CUresult launch_after(struct launch_call *call, CUresult status)
{
    if (!call->call.watched)
        return status;
    if (!call->vetted)
        launch_vet(call, here.thread);
    if (call->sight || status != CUDA_SUCCESS)
        launch_after_cold(call, status);
    return call_leave(&call->call, status);
}

/* The runtime's launch attributes have the same layout and numbers as the driver's. */
static inline void launch_take_attributes(struct launch *launch,
                                          const CUlaunchAttribute *attributes, unsigned int count)
{
    for (unsigned int i = 0; attributes && i < count; i++) {
        const CUlaunchAttributeValue *value = &attributes[i].value;
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch->cooperative = value->cooperative != 0;
        else if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            launch->cluster =
                (struct extent){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    }
}

CUresult launch_after_graph(struct call *call, CUresult status);

/* For a form of launch that cuvet does not model. */
CUresult launch_after_unchecked(struct call *call, CUresult status);
