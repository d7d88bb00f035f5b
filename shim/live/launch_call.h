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
};

bool launch_before_cold(struct launch_call *call);
void launch_after_cold(struct launch_call *call, CUresult status);

static inline bool launch_before(struct launch_call *call)
{
    if (!call_enter(&call->call))
        return true;
    struct runtime_call *outer = here.outer;
    if (outer && outer->launch && (uint32_t)outer->launch->shared == call->launch.shared) {
        outer->handled = true;
        call->launch.shared = outer->launch->shared;
    }
    struct thread *thread = here.thread;
    if (thread && !call->launch.graph_node &&
        thread->generation == atomic_load_explicit(&sight_generation, memory_order_relaxed)) {
        const struct sight *sight = sight_cached(thread, call->handle, thread->device);
        if (sight && !sight->checks_pointers && envelope_holds(&sight->envelope, &call->launch)) {
            thread_count(thread, COUNT_LAUNCHES);
            return true;
        }
    }
    return launch_before_cold(call);
}

static inline CUresult launch_after(struct launch_call *call, CUresult status)
{
    if (call->sight || (status != CUDA_SUCCESS && call->call.watched))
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
