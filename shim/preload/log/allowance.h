/*
 * The memory that the findings of a process may take. Each severity has its own, and so have the
 * findings that are not shown, so that an error is never crowded out. Call with the log's lock
 * held.
 */
#pragma once

#include "shim/common/filter/filter.h"

/* Start from {0}. */
struct allowance {
    size_t bytes;      /* of the findings that are kept */
    uint64_t overflow; /* how many distinct findings were not kept */
    void *seen;        /* a tsearch() tree of the hashes of their keys */
};

/* One for each severity, and then one for what is suppressed or hidden. */
enum {
    ALLOWANCE_UNSHOWN = SEVERITY_ERROR + 1,
    ALLOWANCE_COUNT
};

size_t allowance_index(enum disposition disposition, enum severity severity);
bool allowance_is_spent(const struct allowance all[ALLOWANCE_COUNT], size_t index);

/* Counts a finding that is not kept. False if it was counted before, or too many have been. */
bool allowance_count_overflow(struct allowance *allowance, struct span key);
