/* What the summary needs of the findings. Each is called between log_enter() and log_leave(). */
#pragma once

#include "shim/common/record/record.h"

/* Fills in `errors`, `warnings`, `suppressed` and `repeats`. */
void entries_count(struct summary *summary);

/* Writes each finding again whose count has grown since it was last written. */
void entries_write_counts(void);
