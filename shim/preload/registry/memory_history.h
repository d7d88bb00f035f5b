/*
 * How much device memory each GPU held over the run, and which places in the program held it at
 * the peak. Each change takes constant time, and the history has a fixed size however long the run.
 * Call everything here with the registry lock held.
 */
#pragma once

#include "shim/common/record/memory.h"

/* A place that allocates on one GPU. It lasts as long as the process. */
struct allocation_site;

/* `key` tells it from other places. NULL if memory ran out, or there are too many. */
struct allocation_site *memory_history_site(int32_t device, struct span key);

/* `site` may be NULL, here and below. */
void memory_history_add(int32_t device, struct allocation_site *site, uint64_t bytes);
void memory_history_remove(int32_t device, struct allocation_site *site, uint64_t bytes);
void memory_history_refuse(int32_t device, const struct allocation_site *site, uint64_t bytes);

struct site_share {
    struct span key; /* it lasts as long as the process */
    uint64_t bytes;
    uint64_t blocks;
};

enum {
    LARGEST_SHARES = 32
};

struct peak_shares {
    struct site_share items[LARGEST_SHARES]; /* largest first */
    size_t count;
    struct span refused; /* the key of that request's place; empty if it is not known */
};

/*
 * Fills in the record's peak, points and refusal, except for the stack. False if nothing has
 * happened on the GPU since the last call.
 */
bool memory_history_read(int32_t device, struct memory_record *record, struct peak_shares *shares);
