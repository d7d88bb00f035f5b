/* What each thread keeps to itself, so that a warm launch shares nothing: counts and a cache. */
#pragma once

#include <stdatomic.h>

#include "shim/preload/calls/call.h"
#include "shim/preload/calls/memo.h"
#include "shim/preload/calls/slots.h"

enum counter {
    COUNT_LAUNCHES,
    COUNT_GRAPH_LAUNCHES,
    COUNT_ALLOCATIONS,
    COUNTER_COUNT
};

enum {
    DEVICE_UNSURE = -1
};

/* What a plain warm launch reads and writes comes first, and fits one cache line. */
struct thread {
    _Alignas(64) uint64_t generation;
    _Atomic uint64_t counts[COUNTER_COUNT]; /* written by the owner alone */
    int32_t device;                         /* the current context's, or DEVICE_UNSURE */
    bool has_one_gpu;                       /* so that no change of context can change the device */
    struct slots slots;                     /* it owns their sights */
    const void *context;                    /* the last one made current, or NULL if unsure */
    struct memo runtime_memo;               /* the last launch that the runtime itself refused */
    bool lookup_explained; /* CUDA 13 failed to find the kernel that it is about to launch */
    struct thread *prev, *next;
};

/* Raised when a handle may have changed its meaning. Each thread then empties its cache. */
extern HIDDEN _Atomic uint64_t sight_generation;

static inline void threads_forget_sights(void)
{
    atomic_fetch_add(&sight_generation, 1);
}

/* The calling thread's, with its cache up to date. NULL if memory ran out. */
struct thread *thread_get(void);

/* A warm launch trusts `here.thread` while `here.warm` is set, so they go together. */
static inline void thread_disown(void)
{
    here.warm = 0;
    here.thread = NULL;
}

static inline void thread_count(struct thread *thread, enum counter counter)
{
    const uint64_t count = atomic_load_explicit(&thread->counts[counter], memory_order_relaxed);
    atomic_store_explicit(&thread->counts[counter], count + 1, memory_order_relaxed);
}

/* Over all threads, living or not. */
uint64_t threads_total(enum counter counter);

/* After a fork, with the lock held: the child counts from zero. */
void threads_enter_child(void);
