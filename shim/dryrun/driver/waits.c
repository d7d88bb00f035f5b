/* Calls that wait for the device. Nothing is ever pending, but a capture forbids them. */
#include "shim/dryrun/driver/capture.h"
#include "shim/dryrun/driver/reads.h"

static CUresult waited(CUresult status)
{
    if (!status)
        reads_after_wait();
    return status;
}

CUresult cuCtxSynchronize_v2(CUcontext handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    return waited(context_find(handle, &context) ?: capture_forbid_in(context));
}

CUresult cuStreamSynchronize(CUstream handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    return waited(stream_find(handle, &stream) ?: capture_forbid_on(stream));
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *data,
                             unsigned int flags)
{
    const CUresult status = require(callback && !flags) ?: cuStreamSynchronize(handle);
    if (!status)
        callback(handle, CUDA_SUCCESS, data);
    return status;
}

CUresult cuEventSynchronize(CUevent handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct event *event;
    return waited(event_find(handle, &event) ?: capture_forbid_event(event));
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start_handle, CUevent end_handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct event *start, *end;
    const CUresult status = event_find(start_handle, &start)
                                ?: event_find(end_handle, &end)
                                ?: require(milliseconds)
                                ?: capture_forbid_event(start) ?: capture_forbid_event(end);
    if (status)
        return status;
    if (!start->recorded || !end->recorded || (start->flags | end->flags) & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return CUDA_SUCCESS;
}
