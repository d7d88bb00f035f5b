#include "shim/dryrun/driver/submit.h"

#include "shim/dryrun/driver/capture.h"
#include "shim/dryrun/driver/work.h"

CUresult work_submit(CUstream handle, CUgraphNodeParams *work)
{
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream);
    if (status)
        return status;
    if (capture_of(stream))
        return capture_add(stream, CUDA_SUCCESS, work, NULL);
    return capture_forbid_on(stream) ?: work_run(work);
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data)
{
    SCOPED_LOCK guard = driver_lock();
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}};
    return work_submit(handle, &work);
}

CUresult cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct event *event;
    struct stream *stream;
    const CUresult status = event_find(handle, &event) ?: stream_find(stream_handle, &stream);
    if (status || event->object.owner != &stream->context->object)
        return status ?: CUDA_ERROR_INVALID_HANDLE;
    if (capture_of(stream) && !(flags & CU_EVENT_RECORD_EXTERNAL))
        return capture_record(stream, event);
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {handle}};
    return work_submit(stream_handle, &work);
}

CUresult cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct event *event;
    struct stream *stream;
    const CUresult status = event_find(handle, &event) ?: stream_find(stream_handle, &stream);
    if (status || !(flags & CU_EVENT_WAIT_EXTERNAL))
        return status ?: capture_wait(stream, event);
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {handle}};
    return work_submit(stream_handle, &work);
}
