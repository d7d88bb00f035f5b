/* --substitute: hands out the user's own kernel when a matching one is looked up. */
#pragma once

#include "shim/preload/registry/handles.h"

/*
 * If no device can load the module and one of its kernels has a substitute, sets a replacement
 * without kernels, and returns true.
 */
bool substitution_prepare(const struct process_state *process, struct loaded_module *module);

/* True if `*handle` is now the substitute's, of the kind that `original` names. */
bool substitution_hand_out(const struct process_state *process, struct handle_info original,
                           const char *symbol, void **handle);
