/* Holds a GPU's live memory against each target's. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/registry/memory_map.h"
#include "shim/preload/registry/process_state.h"

/* After this call has added to it. */
void peak_judge(const struct process_state *process, const struct call *call, int32_t device);

/* Counts device memory that has no address, under the handle in `block.start`. */
void peak_add_object(const struct process_state *process, const struct call *call,
                     struct memory_block block);
