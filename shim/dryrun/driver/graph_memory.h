/* What each device's graphs hold, for cuDeviceGetGraphMemAttribute. */
#pragma once

#include "shim/dryrun/driver/gpu.h"

/* An allocation node has run, or its memory was freed. */
void graph_memory_count(struct gpu *gpu, uint64_t size, bool allocated);
