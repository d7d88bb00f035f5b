#include "shim/preload/calls/contexts.h"

#include "shim/preload/calls/blocks.h"
#include "shim/preload/calls/handles.h"
#include "shim/preload/calls/thread.h"

CUresult context_after_switch(CUresult status, CUcontext now)
{
    struct thread *thread = here.thread;
    if (!thread || status != CUDA_SUCCESS || (now && now == thread->context))
        return status;
    thread->context = now;
    if (!thread->has_one_gpu)
        thread->device = DEVICE_UNSURE;
    return status;
}

static void forget(CUcontext context)
{
    if (context) {
        handles_drop_context(context);
        blocks_drop_context(context);
    }
}

CUresult context_after_destroy(struct call *call, CUresult status, CUcontext context)
{
    if (call->watched && status == CUDA_SUCCESS)
        forget(context);
    return call_leave(call, status);
}

static _Atomic(CUcontext) *primary_of(const struct world *world, CUdevice device)
{
    return world && device >= 0 && device < world->gpu_count ? &world->primaries[device] : NULL;
}

CUresult context_after_retain(struct call *call, CUresult status, CUdevice device,
                              const CUcontext *context)
{
    _Atomic(CUcontext) *primary =
        call->watched && status == CUDA_SUCCESS ? primary_of(world_get(), device) : NULL;
    if (primary)
        atomic_store(primary, *context);
    return call_leave(call, status);
}

CUresult context_after_primary(struct call *call, CUresult status, CUdevice device, bool reset)
{
    const struct world *world = call->watched && status == CUDA_SUCCESS ? world_get() : NULL;
    _Atomic(CUcontext) *primary = primary_of(world, device);
    unsigned int flags;
    int active = 1;
    if (primary && !reset)
        world->driver.primary_state(device, &flags, &active);
    if (primary && (reset || !active))
        forget(atomic_load(primary));
    return call_leave(call, status);
}
