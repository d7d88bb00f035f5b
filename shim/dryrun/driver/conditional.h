/*
 * Conditional graph nodes. Kernels set the conditions, so a dry run cannot know them: at a launch
 * each body runs once, and what it writes counts as uncomputed.
 */
#pragma once

#include "shim/dryrun/driver/object.h"

/* Checks a new node's parameters, and marks its handle as taken. A handle serves one node. */
CUresult conditional_take(const CUDA_CONDITIONAL_NODE_PARAMS *node);

/* Whether a body may hold a node of this type. */
bool conditional_body_allows(CUgraphNodeType type);
