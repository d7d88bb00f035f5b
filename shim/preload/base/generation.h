/* How one thread tells all threads that what they have cached about kernels may be wrong. */
#pragma once

#include <stdatomic.h>

#include "policy/base/base.h"

/* All that a warm launch reads of what threads share, on a cache line of its own. */
extern HIDDEN struct shared_counts {
    /* Each thread compares this with its own copy, and empties its cache if they differ. */
    _Alignas(64) _Atomic uint64_t cache_generation;
    _Atomic uint64_t launch_clock; /* goes up when a wait begins */
} shared_counts;

/* Call it when a handle may have come to stand for something else. */
static inline void caches_invalidate(void)
{
    atomic_fetch_add(&shared_counts.cache_generation, 1);
}
