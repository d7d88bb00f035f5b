/* Filters findings, folds the repeats of each, and logs the first. As safe to call as log.h. */
#pragma once

#include "shim/common/record/record.h"

/* One fault, however often it recurs. It lasts as long as the process. */
struct logged_finding;

/*
 * Writes a finding, unless it is filtered out or repeats one with the same rule, device, role,
 * test, object, symbol (with none, api) and, for `unchecked`, message. This applies --severity and
 * fills in `test`, `count`, `kernel`, `stack` and, if it is NULL, `object` from the call site.
 * Never NULL: if memory ran out, the entry counts nothing but still knows a violation.
 */
struct logged_finding *log_finding(const struct finding *finding);

/* Counts one more of it. It takes a lock only to write the count at 10, 100, 1,000... */
void log_repeat(struct logged_finding *entry);

/* Whether --on-violation applies: an unsuppressed error for the running or simulated device. */
bool log_is_violation(const struct logged_finding *entry);

/* For the summary, between writer_enter() and writer_leave(). */

/* Fills in `errors`, `warnings`, `suppressed`, `not_logged` and `repeats`. */
void findings_count(struct summary *summary);

/* Writes each finding again whose count has grown since it was last written. */
void findings_write_counts(void);
