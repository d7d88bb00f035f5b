/*
 * Where a process's records go: its --log-file, or stderr. A record is written whole, whoever else
 * shares the file or pipe. No signal is raised, the program is not held up for long, and nothing is
 * written to a descriptor that the program has taken for a file of its own. One thread at a time.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/text.h"

/* Set by `cuvet run` to the stderr that it was given, which is known not to be the program's. */
#define SINK_STDERR_VARIABLE "CUVET_STDERR"

void sink_name_stderr(struct text *out);

/* `pattern` is a --log-file. */
bool sink_to_file(const char *pattern, struct span record, struct error *error);

/* What stderr cannot take now is kept, up to a limit, and goes out before the next record. */
void sink_to_stderr(struct span record);

/* For a forked child, which has a new %p. Only the parent writes the records that were kept. */
void sink_after_fork(void);
