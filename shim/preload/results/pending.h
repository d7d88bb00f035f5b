/*
 * --record: asynchronous copies whose bytes have not reached the host yet.
 *
 * An event of our own follows each one in its stream. After each of the program's waits we ask
 * which of those events are complete. That never blocks, and it is right however the program has
 * ordered its streams. Call these inside a watched call. Without --record they do nothing.
 */
#pragma once

#include "shim/preload/results/recorder.h"

/* A copy has been put into the stream. */
void pending_add(struct host_rows rows, CUstream stream);

/* Records the copies that have arrived: all, or those that fill a part of this range. */
void pending_collect(void);
void pending_collect_within(uintptr_t start, size_t size);

/* Before this memory or context goes. What has not arrived is recorded without its bytes. */
void pending_close_range(uintptr_t start, size_t size);
void pending_close_context(CUcontext context);

/* A place in a stream, at which a host function will run. */
struct stream_mark {
    uintptr_t stream;
    uint64_t copies; /* 0 if no copy of that stream is pending */
};

struct stream_mark pending_mark(CUstream stream);

/* From that host function: records the stream's earlier copies. It makes no CUDA call. */
void pending_reached(struct stream_mark mark);
