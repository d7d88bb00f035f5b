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

COLD bool launch_before(struct launch_call *call);
CUresult launch_after(struct launch_call *call, CUresult status);

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Counts the launch if this thread already knows that no rule has anything to say of it. */
ALWAYS_INLINE bool launch_is_warm(struct thread *thread, const void *handle,
                                  const struct launch *launch)
{
    if (thread->generation != atomic_load_explicit(&sight_generation, memory_order_relaxed) ||
        (here.outer && here.outer->launch && here.outer->launch->shared > UINT32_MAX))
        return false;
    const struct sight_slot *slot = thread_slot(thread, handle, thread->device);
    if (!bounds_hold(&slot->bounds, launch) || extent_given(launch->cluster)) {
        const struct launch copy = *launch; /* so that the original can stay in registers */
        if (!slot->sight || slot->sight->checks_pointers ||
            !envelope_holds(&slot->sight->envelope, &copy))
            return false;
    }
    thread_count(thread, COUNT_LAUNCHES);
    return true;
}

/*
 * The short way through a launch hook, in which the launch is never described in memory. If this
 * gives anything but PASSAGE_LONG, the call has been entered: forward it, and leave through
 * launch_leave_short() or, if that is false, launch_finish().
 */
enum passage {
    PASSAGE_LONG,
    PASSAGE_WARM,
    PASSAGE_UNVETTED
};

ALWAYS_INLINE enum passage launch_enter_short(const void *handle, const struct launch *launch)
{
    struct thread *thread = here.thread;
    if (here.inside || !thread)
        return PASSAGE_LONG;
    const bool later = thread->vets_after;
    if (later)
        __builtin_prefetch(&thread->slots[thread_first_slot(thread, handle)]);
    else if (!launch_is_warm(thread, handle, launch))
        return PASSAGE_LONG;
    here.inside = true;
    return later ? PASSAGE_UNVETTED : PASSAGE_WARM;
}

ALWAYS_INLINE bool launch_leave_short(enum passage passage, const void *handle,
                                      const struct launch *launch, CUresult status)
{
    if (status != CUDA_SUCCESS ||
        (passage == PASSAGE_UNVETTED && !launch_is_warm(here.thread, handle, launch)))
        return false;
    here.inside = false;
    return true;
}

COLD CUresult launch_finish(struct launch_call *call, enum passage passage, CUresult status);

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
