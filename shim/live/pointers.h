/* Looks among a launch's arguments for memory on which the kernel's atomics are not atomic. */
#pragma once

#include "shim/live/launch_call.h"

/* Returns the code to refuse the launch with, or 0. */
int32_t pointers_check(const struct world *world, const struct sight *sight,
                       const struct launch_call *call);
