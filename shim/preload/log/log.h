/*
 * The log of the process that we are loaded into: its start, events and summaries. Every call
 * is safe from any thread and across fork, keeps errno, and survives running out of memory.
 * Nothing is opened or written before the first record.
 */
#pragma once

#include "shim/common/record/record.h"
#include "shim/common/system/tally.h"

/* Fills in `kernel`. A fallback or a substitution counts as `substituted`. */
void log_event(const struct event *event);

/* Our own failure. Each distinct message is written once and listed under `unchecked`. */
void log_trouble(const char *format, ...) PRINTF_LIKE(1, 2);

/* log_trouble() for a failed allocation. */
void log_out_of_memory(void);

/* Lists something under the summary's `unchecked` without writing a record. */
void log_unchecked(const char *what);

/* The same, in the place of an earlier entry that `what` includes. */
void log_unchecked_instead(const char *what, const char *replaced);

/*
 * Fills in the launch and allocation counts and the lists of kernels (as symbols) of a summary,
 * and hands it to `write`. Called with the log's lock not held.
 */
typedef void summary_counter(struct summary *summary, void (*write)(struct summary *summary));

/*
 * Writes the start record, filling in `options` and `dry_run`. From then on there are summaries:
 * at exit, and at each --summary-interval. A forked child writes its own only if it calls this too.
 */
void log_start(const struct start_record *start, summary_counter *count_calls);

/* Tells the `cuvet` command, whose exit status may depend on it. Once is enough. */
void log_mark(enum tally tally);

/* Writes the summary and ends the process, without its exit handlers. */
_Noreturn void log_exit(int status);

/* For --on-violation abort: writes the summary and raises SIGABRT. */
_Noreturn void log_abort(void);
