/* Reads a kernel's 32-bit index from its PTX. That is costly, and only a large grid can wrap it. */
#pragma once

#include "shim/preload/cache/kernel_state.h"

/* Puts the index into the kernel's facts, if this launch is the first that is large enough. */
void large_grid_read_index(const struct process_state *process, struct kernel_state *kernel,
                           const struct launch *launch);
