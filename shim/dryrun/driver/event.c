#include "shim/dryrun/driver/event.h"

#include <time.h>

static void release_event(void *event)
{
    free(((struct event *)event)->frontier.nodes);
}

CUresult event_find(CUevent handle, struct event **event)
{
    *event = object_find(handle, OBJECT_EVENT);
    return driver_ready() ?: *event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

void event_stamp(struct event *event)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    event->recorded = true;
    event->captured = false;
}

CUresult cuEventCreate(CUevent *handle, unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_current(&context) ?: require(handle && flags < 8);
    if (status)
        return status;
    struct event *event = object_new(OBJECT_EVENT, sizeof *event, context, release_event);
    if (!event)
        return CUDA_ERROR_OUT_OF_MEMORY;
    event->flags = flags;
    *handle = (CUevent)event;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct event *event;
    const CUresult status = event_find(handle, &event);
    if (!status)
        object_destroy(event);
    return status;
}
