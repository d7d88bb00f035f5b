/* Looks among a launch's arguments for memory on which the kernel's atomics are not atomic. */
#pragma once

#include "shim/preload/calls/blocks.h"
#include "shim/preload/calls/launch_call.h"

/* Sets the block's kind and device. Memory that the driver does not know counts as pageable. */
bool pointers_ask_driver(const struct world *world, uint64_t address, struct block *block);

/* Returns the code to refuse the launch with, or 0. */
int32_t pointers_check(const struct world *world, const struct sight *sight,
                       const struct launch_call *call);
