/* --fallback: puts rewritten PTX in the place of a module that a device could not load. */
#pragma once

#include "shim/preload/registry/loaded_module.h"
#include "shim/preload/registry/process_state.h"

/* True if it has set the module's replacement. Otherwise the original is to be loaded, untouched.
 */
bool lowering_prepare(const struct process_state *process, struct loaded_module *module);

/* Logs, once, that this kernel is the rewritten one, if it is. */
void lowering_announce(struct loaded_kernel *kernel);
