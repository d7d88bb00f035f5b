/* The `memory` records of a JSON Lines log: where allocations come from, and writing them. */
#pragma once

#include "shim/preload/registry/memory_history.h"
#include "shim/preload/registry/process_state.h"

/* Where the calling thread's allocation comes from. NULL if that is not traced. */
struct allocation_site *memory_use_site(const struct process_state *process, int32_t device,
                                        uint64_t size);

/* A request for device memory that there was no room for. */
void memory_use_refused(const struct process_state *process, int32_t device, uint64_t size);

/* One record for each GPU whose memory has changed since its last, before this summary. */
void memory_use_write(const struct process_state *process, const struct summary *summary);
