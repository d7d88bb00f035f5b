#include "shim/dryrun/driver/stream.h"

#include "shim/dryrun/common/per_thread.h"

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
    if (stream->kind == STREAM_CREATED)
        context_count_stream(stream->context, -1);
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
    if (kind == STREAM_CREATED)
        context_count_stream(context, 1);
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

struct context *stream_green(const struct stream *stream)
{
    return stream->kind == STREAM_CREATED ? weak_find(stream->green, OBJECT_CONTEXT)
                                          : context_current_green();
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    if (least)
        *least = 0;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return context_current(&context);
}

CUresult cuStreamCreateWithPriority(CUstream *handle, unsigned int flags, int priority)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    struct stream *stream;
    const CUresult status = context_current(&context)
                                ?: require(handle && flags <= CU_STREAM_NON_BLOCKING)
                                ?: new_stream(context, STREAM_CREATED, &stream);
    if (status)
        return status;
    stream->green = weak_of(context_current_green());
    stream->flags = flags;
    stream->priority = (int32_t)max64(min64(priority, 0), GREATEST_PRIORITY);
    *handle = (CUstream)stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream = object_find(handle, OBJECT_STREAM);
    object_destroy(stream);
    return stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamGetPriority(CUstream handle, int *priority)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(priority);
    if (!status)
        *priority = stream->priority;
    return status;
}

CUresult cuStreamGetFlags(CUstream handle, unsigned int *flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(flags);
    if (!status)
        *flags = stream->flags;
    return status;
}

CUresult cuStreamGetId(CUstream handle, unsigned long long *id)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(id);
    if (!status)
        *id = stream->object.id;
    return status;
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice *device)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(device);
    if (!status)
        *device = stream->context->gpu->ordinal;
    return status;
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(context);
    if (!status)
        *context = (CUcontext)(stream_green(stream) ?: stream->context);
    return status;
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(context);
    if (!status)
        *context = (CUcontext)stream->context;
    if (!status && green)
        *green = (CUgreenCtx)stream_green(stream);
    return status;
}

CUresult cuStreamGetAttribute(CUstream handle, CUstreamAttrID id, CUstreamAttrValue *value)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    return stream_find(handle, &stream) ?: attributes_get(stream->attributes, id, value);
}

CUresult cuStreamSetAttribute(CUstream handle, CUstreamAttrID id, const CUstreamAttrValue *value)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    return stream_find(handle, &stream) ?: attributes_set(&stream->attributes, id, value);
}

CUresult cuStreamCopyAttributes(CUstream to_handle, CUstream from_handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *to, *from;
    return stream_find(to_handle, &to)
               ?: stream_find(from_handle, &from)
               ?: attributes_copy(&to->attributes, from->attributes);
}
