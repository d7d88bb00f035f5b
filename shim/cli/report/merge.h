/*
 * The merged records of many logs. Counts in a log only grow, so each is kept as the largest that
 * its process has reported, and a total is the sum of those: order and duplicates do not matter.
 * merge.c takes records in, and merge_write.c writes the result.
 */
#pragma once

#include "shim/cli/common/string_table.h"
#include "shim/cli/output/verdict_store.h"
#include "shim/cli/report/counters.h"
#include "shim/cli/report/decode.h"
#include "shim/cli/report/ranges.h"
#include "shim/cli/report/spool.h"
#include "shim/common/filter/filter.h"

/* One finding, on however many processes. */
struct fault {
    struct spooled example;
    uint64_t count;
    uint64_t processes;
    int64_t first_ms;
    int64_t last_ms;
    struct ranges ranks;
    struct ranges hosts; /* numbers in the merge's `hosts` */
    uint8_t priority;    /* of the example, which a better one replaces */
    uint8_t severity;
    uint8_t disposition;
};

/* An event, a kernel, a row of the matrix, or the lists in a process's latest summary. */
struct saved_record {
    struct spooled record;
    uint64_t number; /* of an event, its count; of a summary, a key of its lists; of memory, how
                        high it went */
};

struct saved_records {
    struct saved_record *items;
    size_t count;
    size_t capacity;
};

/* Start from {.options, .filter}, which are borrowed. */
struct merge {
    const struct options *options;
    struct filter *filter;
    bool failed; /* memory or the spool ran out, so nothing can be written */

    struct counters counters;
    struct spool spool;
    struct fault *faults;
    size_t fault_count;
    size_t fault_capacity;
    struct verdict_store verdicts;
    struct saved_records inventory; /* kernels and rows */
    struct saved_records events;
    struct saved_records memories; /* one for each model of GPU */
    struct saved_records summaries;
    struct string_table hosts;
    struct string_table devices;
    struct string_table unchecked;

    struct summary totals;
    char *first_read;         /* the totals' `first_uncomputed_read` */
    struct coverage coverage; /* what the summaries of earlier reports say */
    uint64_t processes;       /* those whose own records were read */
    uint64_t finished;
    uint64_t summarised;   /* processes, audits and reports that have a summary */
    uint64_t active;       /* those of them that launched something, or list what they did not */
    uint64_t repeats_seen; /* in the counts of findings */
    uint64_t repeats_reported; /* by summaries */
    bool counts_are_lower_bounds;
    uint64_t errors_seen;
    uint64_t
        errors_reported; /* at least `errors_seen`; more if a summary counts some that are gone */
};

/* `merge` is a struct merge: this is a scan's `take`. */
bool merge_take(void *merge, const struct log_record *record, struct error *error);

/* Adds a sentence to the summary's `unchecked`. False if memory ran out. */
bool merge_unchecked(struct merge *merge, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes it all, worst findings first, and says whether anything fails under --fail-on. Once. */
bool merge_write(struct merge *merge, struct decoder *decoder, struct output *output, bool *failing,
                 struct error *error);

void merge_close(struct merge *merge);
