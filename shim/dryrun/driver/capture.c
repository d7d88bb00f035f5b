#include "shim/dryrun/driver/capture.h"

#include <utlist.h>

#include "policy/base/array.h"
#include "shim/dryrun/driver/graph.h"

/* Owned by the stream that began it. */
struct capture {
    struct object object;
    struct stream *origin;
    struct weak graph;
    bool owns_graph;
    size_t earlier_nodes; /* those that the graph had before */
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool spoilt;
    bool blocks_legacy; /* one of its streams would synchronise with the legacy stream */
    struct capture *prev, *next;
};

static struct capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode;

struct capture *capture_of(const struct stream *stream)
{
    return weak_find(stream->frontier.capture, OBJECT_CAPTURE);
}

static CUresult spoil(struct capture *capture, CUresult status)
{
    capture->spoilt = true;
    return status;
}

static CUresult frontier_merge(struct frontier *frontier, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (at < frontier->count && frontier->nodes[at] != nodes[i])
            at++;
        if (at < frontier->count)
            continue;
        if (!ARRAY_RESERVE(frontier->nodes, frontier->capacity, at + 1))
            return CUDA_ERROR_OUT_OF_MEMORY;
        frontier->nodes[frontier->count++] = nodes[i];
    }
    return CUDA_SUCCESS;
}

static CUresult frontier_set(struct frontier *frontier, const struct capture *capture,
                             const CUgraphNode *nodes, size_t count)
{
    frontier->capture = weak_of(capture);
    frontier->count = 0;
    return frontier_merge(frontier, nodes, count);
}

CUresult capture_add(struct stream *stream, CUresult verdict, CUgraphNodeParams *work,
                     const struct launch_attributes *attributes)
{
    struct capture *capture = capture_of(stream);
    struct graph *graph = weak_find(capture->graph, OBJECT_GRAPH);
    if (capture->spoilt || !graph)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    CUgraphNode node;
    const CUresult status = verdict
                                ?: graph_add(graph, stream->frontier.nodes, NULL,
                                             stream->frontier.count, work, attributes, &node)
                                ?: frontier_set(&stream->frontier, capture, &node, 1);
    if (status)
        return spoil(capture, status);
    ((struct node *)node)->captured = true;
    return CUDA_SUCCESS;
}

CUresult capture_record(struct stream *stream, struct event *event)
{
    const struct capture *capture = capture_of(stream);
    if (capture->spoilt)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    event->captured = true;
    return frontier_set(&event->frontier, capture, stream->frontier.nodes, stream->frontier.count);
}

static struct capture *capture_of_event(const struct event *event)
{
    return event->captured ? weak_find(event->frontier.capture, OBJECT_CAPTURE) : NULL;
}

CUresult capture_wait(struct stream *stream, const struct event *event)
{
    struct capture *own = capture_of(stream), *other = capture_of_event(event);
    if (!other && own && event->recorded)
        return spoil(own, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    if (!other)
        return own ? CUDA_SUCCESS : capture_forbid_on(stream);
    if (own && own != other)
        return spoil(own, spoil(other, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    if (stream->kind == STREAM_LEGACY)
        return spoil(other, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!own)
        frontier_set(&stream->frontier, other, NULL, 0);
    other->blocks_legacy |= !(stream->flags & CU_STREAM_NON_BLOCKING);
    return frontier_merge(&stream->frontier, event->frontier.nodes, event->frontier.count);
}

static struct capture *blocking_capture(const struct stream *stream)
{
    if (stream->kind == STREAM_LEGACY)
        for (struct capture *capture = captures; capture; capture = capture->next)
            if (capture->blocks_legacy && capture->origin->context == stream->context)
                return capture;
    return NULL;
}

CUresult capture_forbid_on(const struct stream *stream)
{
    struct capture *capture = capture_of(stream);
    if (capture)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    capture = blocking_capture(stream);
    return capture ? spoil(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

CUresult capture_forbid_in(const struct context *context)
{
    CUresult status = CUDA_SUCCESS;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (capture->origin->context == context)
            status = spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return status;
}

CUresult capture_forbid_event(const struct event *event)
{
    struct capture *capture = capture_of_event(event);
    return capture ? spoil(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_SUCCESS;
}

CUresult capture_forbid_unsafe(void)
{
    CUresult status = CUDA_SUCCESS;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return status;
    for (struct capture *capture = captures; capture; capture = capture->next) {
        const bool forbids = pthread_equal(capture->thread, pthread_self())
                                 ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                                 : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                       thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (forbids)
            status = spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return status;
}

static void release_capture(void *object)
{
    struct capture *capture = object;
    DL_DELETE(captures, capture);
    if (capture->owns_graph)
        object_destroy(weak_find(capture->graph, OBJECT_GRAPH));
}

/* Captures into a graph of its own if `graph` is NULL. */
static CUresult begin(CUstream handle, struct graph *graph, const CUgraphNode *dependencies,
                      size_t count, CUstreamCaptureMode mode)
{
    struct stream *stream;
    const CUresult status =
        stream_find(handle, &stream)
            ?: require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED && (dependencies || !count));
    if (status)
        return status;
    if (stream->kind == STREAM_LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (capture_of(stream))
        return CUDA_ERROR_ILLEGAL_STATE;
    struct capture *capture = object_new(OBJECT_CAPTURE, sizeof *capture, stream, release_capture);
    if (!capture)
        return CUDA_ERROR_OUT_OF_MEMORY;
    DL_APPEND(captures, capture);
    capture->origin = stream;
    capture->owns_graph = !graph;
    capture->graph = weak_of(graph ?: graph_new(NULL));
    capture->earlier_nodes = graph ? graph->count : 0;
    capture->mode = mode;
    capture->thread = pthread_self();
    capture->blocks_legacy = !(stream->flags & CU_STREAM_NON_BLOCKING);
    if (capture->graph.handle && !frontier_set(&stream->frontier, capture, dependencies, count))
        return CUDA_SUCCESS;
    object_destroy(capture);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode)
{
    SCOPED_LOCK guard = driver_lock();
    return begin(handle, NULL, NULL, 0, mode);
}

CUresult cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph_handle,
                                     const CUgraphNode *dependencies, const CUgraphEdgeData *edges,
                                     size_t count, CUstreamCaptureMode mode)
{
    (void)edges;
    SCOPED_LOCK guard = driver_lock();
    struct graph *graph;
    return graph_find(graph_handle, &graph) ?: begin(handle, graph, dependencies, count, mode);
}

/* Whether all that was captured leads to where the origin stream stands. */
static bool is_joined(const struct capture *capture, const struct graph *graph)
{
    const struct frontier *frontier = &capture->origin->frontier;
    for (size_t i = 0; i < graph->count; i++)
        graph->nodes[i]->marked = false;
    for (size_t i = 0; i < frontier->count; i++) {
        struct node *node = object_find(frontier->nodes[i], OBJECT_NODE);
        if (node)
            node->marked = true;
    }
    /* A captured node depends only on earlier ones. */
    for (size_t i = graph->count; i > capture->earlier_nodes; i--) {
        const struct node *node = graph->nodes[i - 1];
        if (!node->marked && node->captured)
            return false;
        for (size_t k = 0; k < node->edge_count; k++)
            node->edges[k].from->marked = true;
    }
    return true;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *result)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    CUresult status = stream_find(handle, &stream);
    struct capture *capture = status ? NULL : capture_of(stream);
    if (!capture)
        return status ?: CUDA_ERROR_ILLEGAL_STATE;
    if (capture->origin != stream)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    struct graph *graph = weak_find(capture->graph, OBJECT_GRAPH);
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(capture->thread, pthread_self()))
        status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    else if (capture->spoilt || !graph)
        status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!is_joined(capture, graph))
        status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    if (result) {
        *result = status ? NULL : (CUgraph)graph;
        capture->owns_graph &= !*result;
    }
    object_destroy(capture);
    return status;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *state, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **dependencies,
                                   const CUgraphEdgeData **edges, size_t *count)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(state);
    if (status || blocking_capture(stream))
        return status ?: CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    const struct capture *capture = capture_of(stream);
    *state = !capture          ? CU_STREAM_CAPTURE_STATUS_NONE
             : capture->spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                               : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (!capture || capture->spoilt)
        return CUDA_SUCCESS;
    if (edges) {
        /* Captured edges are all of the default kind. */
        free(stream->plain_edges);
        *edges = stream->plain_edges = calloc(stream->frontier.count + 1, sizeof **edges);
        if (!*edges)
            return CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (id)
        *id = capture->object.id;
    if (graph)
        *graph = (CUgraph)capture->graph.handle;
    if (dependencies)
        *dependencies = stream->frontier.nodes;
    if (count)
        *count = stream->frontier.count;
    return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode *dependencies, size_t count,
                                           unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(dependencies || !count);
    if (status || !capture_of(stream))
        return status ?: CUDA_ERROR_ILLEGAL_STATE;
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        stream->frontier.count = 0;
    return frontier_merge(&stream->frontier, dependencies, count);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    const CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}
