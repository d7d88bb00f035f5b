/* Looks among a launch's arguments for memory on which the kernel's atomics are not atomic. */
#pragma once

#include "shim/preload/registry/memory_map.h"
#include "shim/preload/remedies/repair.h"

/* Sets the block's kind and device. Memory that the driver does not know counts as pageable. */
bool pointers_ask_driver(const struct process_state *process, uint64_t address,
                         struct memory_block *block);

/* Returns the code to refuse the launch with, or 0. */
int32_t pointers_check(const struct process_state *process, const struct kernel_state *kernel,
                       const char *api, const struct launch_request *request);
