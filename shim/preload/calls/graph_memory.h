/*
 * The memory of graphs' allocation nodes. It is taken when a graph is launched, is shared between
 * graphs, and is kept until it is trimmed, so the driver's own total is what counts.
 */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/registry/process_state.h"

/* After an allocation node was added, or a stream-ordered allocation was captured. */
void graph_memory_note_use(void);

/* After a launch or a trim. With DEVICE_UNKNOWN, the device is the current one. */
void graph_memory_update(const struct call *call, CUstream stream, int32_t device);
