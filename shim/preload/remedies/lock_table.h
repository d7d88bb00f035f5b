/*
 * One table of locks for all the lowered 128-bit atomics in a context. With a table each, kernels
 * of two modules would not be atomic against each other.
 */
#pragma once

#include "shim/preload/cache/kernel_state.h"

/* Whether the code that the driver is to be given takes such locks. */
bool lock_table_is_needed(const struct loaded_module *module);

/* Before each launch of a kernel whose module takes locks: points that module at the table. */
void lock_table_share(const struct process_state *process, struct kernel_state *kernel,
                      CUstream stream);
