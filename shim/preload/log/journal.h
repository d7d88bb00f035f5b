/*
 * The log of the process that we are loaded into: it filters, folds, counts and writes. Every call
 * is safe from any thread and across fork, keeps errno, and survives running out of memory.
 * Nothing is opened or written before the first record.
 */
#pragma once

#include "shim/common/record/record.h"

/* One fault, however often it recurs. It lasts as long as the process. */
struct journal_entry;

/*
 * Writes a finding, unless it is filtered out or repeats one with the same rule, device, role,
 * object, symbol (with none, api) and, for `unchecked`, message. The journal applies --severity and
 * fills in `count`, `kernel`, `stack` and, if it is NULL, `object` from the call site.
 * Never NULL: if memory ran out, the entry counts nothing but still knows a violation.
 */
struct journal_entry *journal_finding(const struct finding *finding);

/* Counts one more of it. Takes no lock, but for writing the count at 10, 100, 1,000... */
void journal_repeat(struct journal_entry *entry);

/* Whether --on-violation applies: an unsuppressed error for the running or simulated device. */
bool journal_is_violation(const struct journal_entry *entry);

/* Fills in `kernel`. A fallback or a substitution counts as `substituted`. */
void journal_event(const struct event *event);

/* Our own failure. Each distinct message is written once and listed under `unchecked`. */
void journal_trouble(const char *format, ...) PRINTF_LIKE(1, 2);

/* Lists something under the summary's `unchecked` without writing a record. */
void journal_unseen(const char *what);

/*
 * Fills in the launch and allocation counts and the lists of kernels (as symbols) of a summary,
 * and hands it to `write`. Called with no lock of the journal's held.
 */
typedef void journal_census(struct summary *summary, void (*write)(struct summary *summary));

/*
 * Writes the start record, filling in `options` and `dry_run`. From then on there are summaries:
 * at exit, and at each --summary-interval. A forked child writes its own only if it calls this too.
 */
void journal_start(const struct start_record *start, journal_census *census);

/* Tells `cuvet run --require-cuda` that a launch or allocation was checked. Once is enough. */
void journal_checked(void);

/* For --on-violation abort: writes the summary and raises SIGABRT. */
_Noreturn void journal_abort(void);
