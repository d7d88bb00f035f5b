/* What each thread keeps for itself, so that a warm launch shares nothing: counts and a cache. */
#pragma once

#include "shim/preload/base/generation.h"
#include "shim/preload/base/thread_local.h"
#include "shim/preload/cache/kernel_state.h"
#include "shim/preload/cache/kernel_table.h"
#include "shim/preload/cache/recent_launches.h"

enum counter {
    COUNT_LAUNCHES,
    COUNT_GRAPH_LAUNCHES,
    COUNT_ALLOCATIONS,
    COUNTER_COUNT
};

/* The last launch that the runtime refused by itself, without calling the driver. */
struct runtime_refusal {
    const void *kernel;
    struct last_launch last;
};

/* What a warm launch uses comes first, and fits one cache line. */
struct thread_state {
    _Alignas(64) uint64_t generation;       /* cache_generation, when the cache was last emptied */
    struct kernel_table kernels;            /* it owns their states */
    int32_t device;                         /* the current context's, or DEVICE_UNKNOWN */
    bool has_one_gpu;                       /* so no change of context can change the device */
    struct recent_launch *newest;           /* in `history` */
    _Atomic uint64_t counts[COUNTER_COUNT]; /* written only by this thread */
    const void *context;                    /* the last one made current, or NULL if unknown */
    _Atomic uint32_t counted_in;            /* the fork_generation() that the counts belong to */
    struct launch_history *history;
    struct runtime_refusal runtime_refusal;
    bool lookup_explained; /* CUDA 13 could not load the kernel that it will now try to launch */
    struct thread_state *prev, *next;
};

_Static_assert(offsetof(struct thread_state, counts[COUNT_LAUNCHES]) < 64, "see above");

/* NULL until thread_get(). Its cache is out of date unless `generation` is current. */
extern THREAD_LOCAL struct thread_state *this_thread;

/* The calling thread's, with its cache up to date. NULL if memory ran out. */
struct thread_state *thread_get(void);

/* Finds the kernel's state, or opens it. It is valid until the next thread_get(). May be NULL. */
struct kernel_state *thread_kernel(const struct process_state *process, struct thread_state *thread,
                                   const void *handle, int32_t device, const void *caller);

/* If the kernel's attributes have changed, reads them again and forgets its earlier launches. */
void thread_refresh_kernel(const struct process_state *process, struct thread_state *thread,
                           struct kernel_state *state);

/* Likewise, if the numbers that it awaits from a PTX compiler have come. The first call asks. */
void thread_take_estimates(const struct process_state *process, struct thread_state *thread,
                           struct kernel_state *state);

/* Launches within the envelope then take the warm path, if they need no other check. */
void thread_set_envelope(const struct process_state *process, struct thread_state *thread,
                         struct kernel_state *state, struct envelope envelope);

static inline void thread_count(struct thread_state *thread, enum counter counter)
{
    const uint64_t count = atomic_load_explicit(&thread->counts[counter], memory_order_relaxed);
    atomic_store_explicit(&thread->counts[counter], count + 1, memory_order_relaxed);
}

/* Over all threads of this process, running or ended. A forked child counts from zero. */
uint64_t threads_total(enum counter counter);
