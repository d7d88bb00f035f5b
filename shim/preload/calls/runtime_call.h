/*
 * A call into a CUDA runtime. Nearly all of it is judged by the driver hooks beneath; what is left
 * here is what the runtime refuses by itself.
 */
#pragma once

#include "shim/preload/calls/call.h"

COLD void runtime_refused(const struct runtime_call *call, int32_t status);

/* The outermost runtime hook speaks for the call. */
static inline void runtime_before(struct runtime_call *call)
{
    if (!LIKELY(!here.outer && !here.inside))
        return;
    here.outer = call;
    /* The driver's hook will see only the low half, which may look harmless. */
    if (call->launch && call->launch->shared > UINT32_MAX)
        here.warm = 0;
}

static inline void runtime_after(struct runtime_call *call, int32_t status)
{
    if (here.outer != call)
        return;
    if (status && !call->handled)
        runtime_refused(call, status);
    here.outer = NULL;
}
