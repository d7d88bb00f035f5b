/*
 * What every handler of a runtime call starts and ends with. These hooks name the call as the
 * program made it. The driver hooks below them judge it.
 */
#pragma once

#include <driver_types.h>

#include "hooks/loader/linked.h"
#include "shim/preload/calls/runtime_call.h"

/* Completes `call` from this thread's stub, and enters it. Returns the function to forward to. */
static inline void *runtime_enter(struct runtime_call *call, const void *caller)
{
    const uint32_t stub = hook_stub;
    void *real = linked_target(stub, caller);
    call->api = hooks[stub / HOOK_WAYS].symbol;
    call->caller = caller;
    call->major = linked_major(stub);
    runtime_before(call);
    return real;
}

static inline cudaError_t runtime_leave(const struct runtime_call *call, cudaError_t status)
{
    runtime_after(call, (int32_t)status);
    return status;
}
