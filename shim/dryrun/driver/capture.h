/* Stream capture, and the calls that it forbids. A forbidden call spoils the capture. */
#pragma once

#include "shim/dryrun/driver/event.h"

struct capture;

/* NULL unless the stream is capturing. */
struct capture *capture_of(const struct stream *stream);

/* Adds a node after those captured so far, or spoils the capture if `verdict` refused the work. */
CUresult capture_add(struct stream *stream, CUresult verdict, CUgraphNodeParams *work,
                     const struct launch_attributes *attributes);
CUresult capture_record(struct stream *stream, struct event *event);

/* Joins the stream to the capture in which the event was recorded, if there is one. */
CUresult capture_wait(struct stream *stream, const struct event *event);

/* For a call that waits for a stream, a context or an event, or uses the legacy stream. */
CUresult capture_forbid_on(const struct stream *stream);
CUresult capture_forbid_in(const struct context *context);
CUresult capture_forbid_event(const struct event *event);

/* For a call such as cuMemAlloc, which only a relaxed capture mode allows. */
CUresult capture_forbid_unsafe(void);
