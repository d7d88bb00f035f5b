/* How one thread tells all threads that what they have cached about kernels may be wrong. */
#pragma once

#include <stdatomic.h>

#include "policy/base/base.h"

/* Each thread compares this with its own copy, and empties its cache if they differ. */
extern HIDDEN _Atomic uint64_t cache_generation;

/* Call it when a handle may have come to stand for something else. */
static inline void caches_invalidate(void)
{
    atomic_fetch_add(&cache_generation, 1);
}
