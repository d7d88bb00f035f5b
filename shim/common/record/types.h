/*
 * The records that a live run, a dry run, an audit and a report all print. A record borrows its
 * strings, which may hold any bytes. NULL and NO_NUMBER mean that a field does not apply.
 */
#pragma once

#include "policy/base/text.h"
#include "shim/common/options/options.h"
#include "shim/common/record/finding.h"

/* Raised only when a field changes its meaning or goes. New fields and types do not raise it. */
enum {
    RECORD_SCHEMA = 1
};

/* Which process wrote a record, and when. */
struct origin {
    int64_t time_ms; /* since 1970 */
    const char *host;
    int64_t pid;
    int64_t rank;
};

struct start_record {
    const struct device *devices;
    size_t device_count;
    int64_t driver;      /* its CUDA version (13000), or NO_NUMBER */
    const char *options; /* those not at their default, as CUVET_OPTIONS spells them */
    bool dry_run;        /* kernels are checked and not executed */
    bool cupti;          /* runtime calls are watched through CUPTI */
};

struct name_list {
    const char *const *items;
    size_t count;
};

struct summary {
    bool final;
    bool dry_run;
    uint64_t launches;
    uint64_t graph_launches;
    uint64_t allocations;
    uint64_t errors; /* distinct findings, as are the next two */
    uint64_t warnings;
    uint64_t suppressed;
    uint64_t not_logged[SEVERITY_ERROR + 1]; /* past the limit; the totals above include them */
    uint64_t substituted;
    uint64_t peak_memory;        /* with --target: the most bytes live on one GPU; else 0 */
    uint64_t repeats;            /* occurrences folded into an earlier finding */
    uint64_t estimated_memory;   /* a dry run's peak on its fullest GPU, with the next; or 0 */
    uint64_t estimated_overhead; /* for contexts and code */
    uint64_t capacity;           /* of that GPU, or 0 if it is not known */
    uint64_t uncomputed_reads;
    const char *first_uncomputed_read;
    uint64_t recorded_reads; /* written by --record, or in this process's part of --replay */
    uint64_t replayed_reads;
    bool left_recording;
    bool stopped;                    /* by cuvet, in a loop that waited for an uncomputed result */
    struct name_list never_ran;      /* kernels that were tried and refused every time */
    struct name_list never_launched; /* with --only-object: its kernels that nothing tried */
    struct name_list unchecked;      /* what went unseen, a sentence each */
    struct name_list unused_suppressions;
};

/* Whether the first of two peaks is nearer to its device's capacity, which is 0 if not known. */
static inline bool memory_is_fuller(uint64_t peak, uint64_t capacity, uint64_t other,
                                    uint64_t other_capacity)
{
    if (!capacity || !other_capacity)
        return peak > other;
    return (double)peak / (double)capacity > (double)other / (double)other_capacity;
}

/* Something that cuvet did, or that went wrong inside it. */
struct event {
    const char *action; /* "fallback", "substitute", "repair" or "trouble" */
    const char *kernel;
    const char *symbol;
    const char *object;
    const char *message;
};

/* One kernel in one image. */
struct kernel_record {
    const char *kernel; /* demangled */
    const char *symbol;
    const char *object;
    const char *kind; /* "cubin", "ptx" or "jit" */
    const char *arch; /* "sm_90a" */
    int64_t registers;
    int64_t shared;
    bool atomics_known;
    struct name_list atomics;
};

/* How to write records: as FORMAT_TEXT or FORMAT_JSONL, and from a process or (NULL) not. */
struct record_style {
    enum log_format format;
    bool colour;
    const struct origin *origin;
    bool merged; /* in text, a count over 1 is a total to show in full, not a repeat to mention */
};
