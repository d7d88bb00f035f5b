/* The `memory` record: one process's device memory on one GPU, over its run. Text does not show it.
 */
#pragma once

#include "shim/common/record/json_writer.h"

enum {
    MEMORY_POINTS = 257,
    MEMORY_SITES = 10,
    MEMORY_SITE_FRAMES = 2,
    MEMORY_TARGETS = 16
};

struct memory_point {
    uint64_t ms;    /* since the process's first allocation */
    uint64_t calls; /* allocations and frees on this GPU so far */
    uint64_t bytes; /* held after the last of them */
};

/* What was allocated from one place. */
struct memory_site {
    uint64_t bytes;
    uint64_t blocks;
    struct frame stack[MEMORY_SITE_FRAMES];
    size_t stack_depth;
};

/* It borrows its strings. Too large for the stack of a program's thread. */
struct memory_record {
    const char *device;
    int64_t device_number;
    bool dry_run;
    int64_t capacity;
    uint64_t peak;
    int64_t overhead; /* what a dry run estimates on top of the peak; or NO_NUMBER */
    struct {
        const char *name;
        int64_t capacity;
    } targets[MEMORY_TARGETS];
    size_t target_count;
    struct memory_point points[MEMORY_POINTS];
    size_t point_count;
    struct memory_site sites[MEMORY_SITES]; /* those that held most at the peak, largest first */
    size_t site_count;
    struct memory_site refused; /* the last request that ran out of memory; no blocks if none did */
    struct memory_point refused_at;
};

/* Writes its fields into an open object. */
void jsonl_memory(struct json_writer *json, const struct memory_record *memory);
