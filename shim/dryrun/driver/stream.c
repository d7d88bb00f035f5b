#include "shim/dryrun/driver/stream.h"

#include <time.h>

#include "shim/dryrun/common/per_thread.h"
#include "shim/dryrun/driver/capture.h"
#include "shim/dryrun/driver/work.h"

enum {
    GREATEST_PRIORITY = -5
};

CUresult attributes_get(const struct launch_attributes *table, CUlaunchAttributeID id,
                        CUlaunchAttributeValue *value)
{
    if (!value || id >= COUNT_OF(table->values))
        return CUDA_ERROR_INVALID_VALUE;
    *value = table ? table->values[id] : (CUlaunchAttributeValue){0};
    return CUDA_SUCCESS;
}

CUresult attributes_set(struct launch_attributes **table, CUlaunchAttributeID id,
                        const CUlaunchAttributeValue *value)
{
    if (!value || id >= COUNT_OF((*table)->values))
        return CUDA_ERROR_INVALID_VALUE;
    if (!*table && !(*table = calloc(1, sizeof **table)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*table)->values[id] = *value;
    return CUDA_SUCCESS;
}

CUresult attributes_copy(struct launch_attributes **table, const struct launch_attributes *from)
{
    struct launch_attributes *copy = from ? malloc(sizeof *copy) : NULL;
    if (from && !copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (from)
        *copy = *from;
    free(*table);
    *table = copy;
    return CUDA_SUCCESS;
}

static void release_stream(void *object)
{
    struct stream *stream = object;
    free(stream->attributes);
    free(stream->frontier.nodes);
    free(stream->plain_edges);
}

static CUresult new_stream(struct context *context, enum stream_kind kind, struct stream **stream)
{
    *stream = object_new(OBJECT_STREAM, sizeof **stream, context, release_stream);
    if (!*stream)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*stream)->context = context;
    (*stream)->kind = kind;
    return CUDA_SUCCESS;
}

/* A thread's stream outlives it, and passes to the next thread that gets its id. */
static CUresult find_default(enum stream_kind kind, struct stream **stream)
{
    struct context *context;
    CUresult status = context_current(&context);
    if (status)
        return status;
    for (*stream = context->default_streams; *stream; *stream = (*stream)->next_default)
        if ((*stream)->kind == kind &&
            (kind == STREAM_LEGACY || pthread_equal((*stream)->thread, pthread_self())))
            return CUDA_SUCCESS;
    status = new_stream(context, kind, stream);
    if (status)
        return status;
    (*stream)->thread = pthread_self();
    (*stream)->next_default = context->default_streams;
    context->default_streams = *stream;
    return CUDA_SUCCESS;
}

CUresult stream_find(CUstream handle, struct stream **stream)
{
    if (handle == CU_STREAM_PER_THREAD || (!handle && per_thread_stream))
        return find_default(STREAM_PER_THREAD, stream);
    if (handle == CU_STREAM_LEGACY || !handle)
        return find_default(STREAM_LEGACY, stream);
    *stream = object_find(handle, OBJECT_STREAM);
    return driver_ready() ?: *stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    LOCKED;
    struct context *context;
    if (least)
        *least = 0;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return context_current(&context);
}

CUresult cuStreamCreateWithPriority(CUstream *handle, unsigned int flags, int priority)
{
    LOCKED;
    struct context *context;
    struct stream *stream;
    const CUresult status = context_current(&context)
                                ?: require(handle && flags <= CU_STREAM_NON_BLOCKING)
                                ?: new_stream(context, STREAM_CREATED, &stream);
    if (status)
        return status;
    stream->flags = flags;
    stream->priority = (int32_t)max64(min64(priority, 0), GREATEST_PRIORITY);
    *handle = (CUstream)stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream handle)
{
    LOCKED;
    struct stream *stream = object_find(handle, OBJECT_STREAM);
    object_destroy(stream);
    return stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* The body of a call that reads one property of a stream. */
#define PROPERTY(handle, result, value)                                                            \
    __extension__({                                                                                \
        LOCKED;                                                                                    \
        struct stream *stream;                                                                     \
        const CUresult status = stream_find(handle, &stream) ?: require(result);                   \
        if (!status)                                                                               \
            *(result) = (value);                                                                   \
        status;                                                                                    \
    })

CUresult cuStreamGetPriority(CUstream handle, int *priority)
{
    return PROPERTY(handle, priority, stream->priority);
}

CUresult cuStreamGetFlags(CUstream handle, unsigned int *flags)
{
    return PROPERTY(handle, flags, stream->flags);
}

CUresult cuStreamGetId(CUstream handle, unsigned long long *id)
{
    return PROPERTY(handle, id, stream->object.id);
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice *device)
{
    return PROPERTY(handle, device, stream->context->gpu->ordinal);
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    return PROPERTY(handle, context, (CUcontext)stream->context);
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
    if (green)
        *green = NULL;
    return cuStreamGetCtx(handle, context);
}

CUresult cuStreamGetAttribute(CUstream handle, CUstreamAttrID id, CUstreamAttrValue *value)
{
    LOCKED;
    struct stream *stream;
    return stream_find(handle, &stream) ?: attributes_get(stream->attributes, id, value);
}

CUresult cuStreamSetAttribute(CUstream handle, CUstreamAttrID id, const CUstreamAttrValue *value)
{
    LOCKED;
    struct stream *stream;
    return stream_find(handle, &stream) ?: attributes_set(&stream->attributes, id, value);
}

CUresult cuStreamCopyAttributes(CUstream to_handle, CUstream from_handle)
{
    LOCKED;
    struct stream *to, *from;
    return stream_find(to_handle, &to)
               ?: stream_find(from_handle, &from)
               ?: attributes_copy(&to->attributes, from->attributes);
}

CUresult cuStreamSynchronize(CUstream handle)
{
    LOCKED;
    struct stream *stream;
    return stream_find(handle, &stream) ?: capture_forbid_on(stream);
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *data,
                             unsigned int flags)
{
    const CUresult status = require(callback && !flags) ?: cuStreamSynchronize(handle);
    if (!status)
        callback(handle, CUDA_SUCCESS, data);
    return status;
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void *data)
{
    LOCKED;
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}};
    return work_submit(handle, &work);
}

static void release_event(void *event)
{
    free(((struct event *)event)->frontier.nodes);
}

static CUresult find_event(CUevent handle, struct event **event)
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
    LOCKED;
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
    LOCKED;
    struct event *event;
    const CUresult status = find_event(handle, &event);
    if (!status)
        object_destroy(event);
    return status;
}

CUresult cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned int flags)
{
    LOCKED;
    struct event *event;
    struct stream *stream;
    const CUresult status = find_event(handle, &event) ?: stream_find(stream_handle, &stream);
    if (status || event->object.owner != &stream->context->object)
        return status ?: CUDA_ERROR_INVALID_HANDLE;
    if (capture_of(stream) && !(flags & CU_EVENT_RECORD_EXTERNAL))
        return capture_record(stream, event);
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {handle}};
    return work_submit(stream_handle, &work);
}

CUresult cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned int flags)
{
    LOCKED;
    struct event *event;
    struct stream *stream;
    const CUresult status = find_event(handle, &event) ?: stream_find(stream_handle, &stream);
    if (status || !(flags & CU_EVENT_WAIT_EXTERNAL))
        return status ?: capture_wait(stream, event);
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {handle}};
    return work_submit(stream_handle, &work);
}

CUresult cuEventSynchronize(CUevent handle)
{
    LOCKED;
    struct event *event;
    return find_event(handle, &event) ?: capture_forbid_event(event);
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start_handle, CUevent end_handle)
{
    LOCKED;
    struct event *start, *end;
    const CUresult status = find_event(start_handle, &start)
                                ?: find_event(end_handle, &end)
                                ?: require(milliseconds)
                                ?: capture_forbid_event(start) ?: capture_forbid_event(end);
    if (status)
        return status;
    if (!start->recorded || !end->recorded || (start->flags | end->flags) & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return CUDA_SUCCESS;
}
