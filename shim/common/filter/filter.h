/*
 * Which findings are shown and which fail, for a live run, an audit and a report alike: --severity,
 * --advice, --only-object, --suppressions, --baseline and --fail-on. An open filter is safe from
 * any thread.
 */
#pragma once

#include "shim/common/record/record.h"

struct filter;

/*
 * Reads the suppressions and baselines. It borrows the options. What cannot be read is left out,
 * and added to `input_errors`. NULL, with a message there, if memory ran out; the calls below then
 * hide nothing.
 */
struct filter *filter_open(const struct options *options, struct input_errors *input_errors);
void filter_close(struct filter *filter);

enum disposition {
    FINDING_SHOWN,
    FINDING_SUPPRESSED, /* by a suppression or a baseline: counted, but not shown */
    FINDING_HIDDEN      /* Advice that was not asked for, or another library's: not even counted */
};

/* Applies any --severity to the finding, and marks the suppressions that match it as used. */
enum disposition filter_judge(struct filter *filter, struct finding *finding);

/* Whether a finding that is shown counts as failing. */
bool filter_fails(const struct options *options, const struct finding *finding);

/* Each is false where filter_judge() would hide the finding, so that it need not be made. */
bool filter_wants_rule(const struct options *options, enum rule_id rule);
bool filter_wants_object(const struct options *options, const char *object);

/*
 * The suppressions that have matched nothing so far, each as "RULE:GLOB (FILE:LINE)". The caller
 * frees `items`; the strings are the filter's.
 */
struct name_list filter_unused(const struct filter *filter);

/* A GLOB matches the symbol, or the demangled name with or without its parameters and <...>. */
bool filter_kernel_matches(const char *glob, const char *symbol, const char *kernel);

/* What filter_open() does with the bytes of each file. */
void filter_add_suppressions(struct filter *filter, const char *name, struct span bytes,
                             struct input_errors *input_errors);
void filter_add_baseline(struct filter *filter, const char *name, struct span bytes,
                         struct input_errors *input_errors);
