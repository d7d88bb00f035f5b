/* Streams. Work is done when it is submitted, so a stream holds none. */
#pragma once

#include <pthread.h>

#include "shim/dryrun/driver/context.h"

/* The attributes of a stream or a kernel node, by CUlaunchAttributeID. */
struct launch_attributes {
    CUlaunchAttributeValue values[24];
};

/* Both take a table that is NULL until something is set. The owner frees it. */
CUresult attributes_get(const struct launch_attributes *table, CUlaunchAttributeID id,
                        CUlaunchAttributeValue *value);
CUresult attributes_set(struct launch_attributes **table, CUlaunchAttributeID id,
                        const CUlaunchAttributeValue *value);
CUresult attributes_copy(struct launch_attributes **table, const struct launch_attributes *from);

/* A place in a capture: the nodes that the next one will depend on. */
struct frontier {
    struct weak capture;
    CUgraphNode *nodes;
    size_t count, capacity;
};

enum stream_kind {
    STREAM_CREATED,
    STREAM_LEGACY,
    STREAM_PER_THREAD
};

struct stream {
    struct object object;
    struct context *context;
    struct weak green; /* the green context that it was created in, if any */
    enum stream_kind kind;
    pthread_t thread;
    struct stream *next_default;
    uint32_t flags;
    int32_t priority;
    struct launch_attributes *attributes;
    struct frontier frontier;
    CUgraphEdgeData *plain_edges; /* what cuStreamGetCaptureInfo last handed out */
};

/* Also takes the handles of the default streams, which belong to the current context. */
CUresult stream_find(CUstream handle, struct stream **stream);

/* The green context in which its work runs, or NULL. */
struct context *stream_green(const struct stream *stream);
