#include "hooks/handlers/driver.h"
#include "shim/preload/calls/contexts.h"
#include "shim/preload/calls/limit_call.h"

CUresult on_context_create_v2(CUcontext *context, unsigned int flags, CUdevice device)
{
    struct call call;
    const __typeof__(&on_context_create_v2) real = hook_enter(&call, CALLER);
    return call_leave(&call, context_after_switch(real(context, flags, device), NULL));
}

CUresult on_context_create_v3(CUcontext *context, CUexecAffinityParam *affinities, int count,
                              unsigned int flags, CUdevice device)
{
    struct call call;
    const __typeof__(&on_context_create_v3) real = hook_enter(&call, CALLER);
    return call_leave(&call,
                      context_after_switch(real(context, affinities, count, flags, device), NULL));
}

CUresult on_context_create_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned int flags,
                              CUdevice device)
{
    struct call call;
    const __typeof__(&on_context_create_v4) real = hook_enter(&call, CALLER);
    return call_leave(&call, context_after_switch(real(context, parameters, flags, device), NULL));
}

CUresult on_context_enter(CUcontext context)
{
    const __typeof__(&on_context_enter) real = hook_target(hook_stub, CALLER);
    return context_after_switch(real(context), context);
}

CUresult on_context_pop(CUcontext *context)
{
    const __typeof__(&on_context_pop) real = hook_target(hook_stub, CALLER);
    return context_after_switch(real(context), NULL);
}

CUresult on_context_destroy(CUcontext context)
{
    struct call call;
    const __typeof__(&on_context_destroy) real = hook_enter(&call, CALLER);
    context_before_destroy(&call, context);
    return context_after_destroy(&call, real(context), context);
}

CUresult on_context_limit(CUlimit limit, size_t value)
{
    struct limit_call call = {.limit = limit, .value = value};
    const __typeof__(&on_context_limit) real = hook_enter(&call.call, CALLER);
    if (limit_before(&call) == ANSWER_REFUSE)
        return call.call.refusal;
    return limit_after(&call, real(limit, value));
}

CUresult on_primary_retain(CUcontext *context, CUdevice device)
{
    struct call call;
    const __typeof__(&on_primary_retain) real = hook_enter(&call, CALLER);
    return context_after_retain(&call, real(context, device), device, context);
}

CUresult on_primary_release(CUdevice device)
{
    struct call call;
    const __typeof__(&on_primary_release) real = hook_enter(&call, CALLER);
    context_before_primary(&call, device);
    return context_after_primary(&call, real(device), device, false);
}

CUresult on_primary_reset(CUdevice device)
{
    struct call call;
    const __typeof__(&on_primary_reset) real = hook_enter(&call, CALLER);
    context_before_primary(&call, device);
    return context_after_primary(&call, real(device), device, true);
}
