/* --record: this process's share of the recording. Every call is safe from any thread. */
#pragma once

#include "shim/common/driver/host_rows.h"
#include "shim/preload/registry/process_state.h"
#include "shim/preload/results/read_name.h"

/* A read that has its place in its thread's order, and whose bytes may still be on their way. */
struct numbered_read {
    struct host_rows rows;
    struct read_name name;
    uint32_t thread, sequence;
};

/* Once CUDA has started, before any thread goes on to read. Does nothing without --record. */
void recorder_start(const struct process_state *process);

/* NULL unless this process is recording. A forked child is not, since it cannot use CUDA. */
const struct process_state *recorder_process(void);

/* For a read that the calling thread is making. */
struct numbered_read recorder_number(struct host_rows rows);

/* With ENTRY_READ, it takes the bytes that the rows hold now. It makes no CUDA call. */
void recorder_write(const struct numbered_read *read, enum entry_kind kind);

uint64_t recorder_count(void);
