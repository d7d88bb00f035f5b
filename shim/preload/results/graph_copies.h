/* --record: the copies to the host in each executable graph, which are reads at every launch. */
#pragma once

#include "shim/preload/base/call.h"

/* Each is for a watched call that has succeeded, and does nothing without --record. */

/* It was instantiated or updated from the graph. */
void graph_copies_read(CUgraphExec executable, CUgraph graph);

void graph_copies_set(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D *copy);
void graph_copies_enable(CUgraphExec executable, CUgraphNode node, bool enabled);
void graph_copies_forget(CUgraphExec executable);
void graph_copies_launched(CUgraphExec executable, CUstream stream);
