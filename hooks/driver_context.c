#include "hooks/hook.h"
#include "shim/preload/calls/contexts.h"

CUresult on_context_create_v2(CUcontext *context, unsigned int flags, CUdevice device)
{
    DRIVER_HOOK(on_context_create_v2);
    return context_after_switch(real(context, flags, device), NULL);
}

CUresult on_context_create_v3(CUcontext *context, CUexecAffinityParam *affinities, int count,
                              unsigned int flags, CUdevice device)
{
    DRIVER_HOOK(on_context_create_v3);
    return context_after_switch(real(context, affinities, count, flags, device), NULL);
}

CUresult on_context_create_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned int flags,
                              CUdevice device)
{
    DRIVER_HOOK(on_context_create_v4);
    return context_after_switch(real(context, parameters, flags, device), NULL);
}

CUresult on_context_enter(CUcontext context)
{
    DRIVER_HOOK(on_context_enter);
    return context_after_switch(real(context), context);
}

CUresult on_context_pop(CUcontext *context)
{
    DRIVER_HOOK(on_context_pop);
    return context_after_switch(real(context), NULL);
}

CUresult on_context_destroy(CUcontext context)
{
    WATCHING_HOOK(on_context_destroy);
    return context_after_destroy(&call, real(context), context);
}

CUresult on_primary_retain(CUcontext *context, CUdevice device)
{
    WATCHING_HOOK(on_primary_retain);
    return context_after_retain(&call, real(context, device), device, context);
}

CUresult on_primary_release(CUdevice device)
{
    WATCHING_HOOK(on_primary_release);
    return context_after_primary(&call, real(device), device, false);
}

CUresult on_primary_reset(CUdevice device)
{
    WATCHING_HOOK(on_primary_reset);
    return context_after_primary(&call, real(device), device, true);
}
