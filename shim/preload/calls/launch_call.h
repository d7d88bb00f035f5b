/*
 * A kernel launch, or a kernel node on its way into a graph. The short way is inline, here: it
 * takes no lock, allocates nothing and asks the driver nothing.
 */
#pragma once

#include "shim/preload/calls/sight.h"

struct launch_call {
    struct call call;
    const void *handle;
    struct launch launch;
    CUstream stream;
    void **parameters;
    void **extra;
    struct sight *sight; /* NULL on the warm path */
};

COLD bool launch_before(struct launch_call *call);
CUresult launch_after(struct launch_call *call, CUresult status);

/*
 * The short way through a launch hook, on which the launch is never described in memory. If this
 * thread already knows that no rule has anything to say of it, enter, forward the call, and leave
 * through launch_leave_warm() or launch_refused().
 */
ALWAYS_INLINE bool launch_is_warm(const void *handle, const struct launch *launch)
{
    if (here.inside || here.warm != atomic_load_explicit(&sight_generation, memory_order_relaxed))
        return false;
    const struct slot *slot = slots_follow(&here.thread->slots, handle, here.thread->device);
    if (LIKELY(!extent_given(launch->cluster)))
        return bounds_hold(&slot->bounds, launch);
    const struct sight *sight = slot->sight;
    return sight && !sight->checks_pointers && envelope_holds(&sight->envelope, launch);
}

ALWAYS_INLINE void launch_enter_warm(void)
{
    thread_count(here.thread, COUNT_LAUNCHES);
    here.inside = true;
}

ALWAYS_INLINE CUresult launch_leave_warm(void)
{
    here.inside = false;
    return CUDA_SUCCESS;
}

COLD CUresult launch_refused(struct launch_call *call, CUresult status);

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
