/* What the stand-in driver tells of a dry run: the program's reads, and its memory. */
#pragma once

#include "shim/common/driver/standin.h"
#include "shim/common/record/record.h"

/* Replays or counts the read. It ends the process if a loop is waiting for such reads. */
void dry_run_read(const struct host_read *read);

void dry_run_peak(uint64_t used, uint64_t overhead, int64_t capacity);

/* An allocation found the device full. It ends the process if such a loop is the cause. */
void dry_run_out_of_memory(void);

/* Turns a finding that a result read as 0 would explain into `uncomputed-result`. */
void dry_run_excuse(struct finding *finding);

/* Fills in the fields that only a dry run has. It takes no lock. */
void dry_run_summarise(struct summary *summary);
