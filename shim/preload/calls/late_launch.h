/*
 * A launch of a kernel that awaits the PTX compiler goes ahead. It is kept, and judged once more
 * when the numbers come, in the background. Only what those numbers add is logged then.
 */
#pragma once

#include "shim/preload/cache/kernel_state.h"
#include "shim/preload/calls/judging.h"

/* Adds the launch's verdicts for judged_device_at(index) to an empty list. */
typedef void launch_judge_function(const struct process_state *process, struct kernel_state *kernel,
                                   const struct launch *launch, size_t index,
                                   struct verdicts *verdicts);

/* The subject has the launch. Its strings must last as long as the kernel's module. */
void late_launch_add(const struct process_state *process, const struct kernel_state *kernel,
                     const struct subject *subject, launch_judge_function *judge);
