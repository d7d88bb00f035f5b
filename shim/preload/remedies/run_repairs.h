/* Runs the repairs that --repair has turned on, and logs each. */
#pragma once

#include "shim/preload/remedies/repair.h"

/* True if `changed` is to be launched in place of the request. The caller then frees its items. */
bool run_repairs(const struct process_state *process, const struct kernel_state *kernel,
                 const struct launch_request *request, struct changed_launches *changed);
