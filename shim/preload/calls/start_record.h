/* The first and last records of a process's log: its devices, and what it did with them. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/registry/process_state.h"

/*
 * process_get(), after writing the start record if this process has not yet written one. Call it
 * only from inside a watched call.
 */
const struct process_state *process_start(void);

/* The same for a call that may not be watched: NULL if it is not. */
static inline const struct process_state *call_process(const struct call *call)
{
    return call->watched ? process_start() : NULL;
}

/* Writes the start record for a process in which CUDA failed to start. `driver` may be NULL. */
void start_record_without_gpus(const struct driver *driver);

/* Whether this process, or one that it was forked from, wrote a start record. */
bool start_record_exists(void);

/* For the record's `cupti` field. */
void start_record_set_cupti(bool subscribed);
