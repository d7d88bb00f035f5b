/*
 * The memory that images are decompressed into: one block that all threads share, so that an
 * audit's peak does not grow with their number, and pages are faulted in once.
 */
#pragma once

#include <pthread.h>

#include "policy/base/base.h"

/* The borrower keeps it until it gives it back. */
struct lease {
    void *bytes; /* NULL if memory ran out */
    size_t start, end;
    size_t own_size; /* of a mapping of its own, or 0 */
    struct lease *next;
};

struct memory_budget {
    uint8_t *block;
    struct lease *leases; /* in the order of their addresses */
    pthread_mutex_t lock;
    pthread_cond_t freed;
};

void memory_budget_open(struct memory_budget *budget);
void memory_budget_close(struct memory_budget *budget);

/*
 * Waits until `size` bytes are free. One larger than the block waits to be the only lease.
 * A thread may hold one lease at a time.
 */
void memory_budget_acquire(struct memory_budget *budget, size_t size, struct lease *lease);
void memory_budget_release(struct memory_budget *budget, struct lease *lease);
