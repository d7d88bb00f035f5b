/* What each thread keeps to itself, so that a warm launch shares nothing: counts and a cache. */
#pragma once

#include <stdatomic.h>

#include "policy/rules/envelope.h"
#include "shim/live/call.h"
#include "shim/live/memo.h"

enum counter {
    COUNT_LAUNCHES,
    COUNT_GRAPH_LAUNCHES,
    COUNT_ALLOCATIONS,
    COUNTER_COUNT
};

enum {
    DEVICE_UNSURE = -1
};

/* One cache line, which is all that a plain warm launch reads. */
struct sight_slot {
    _Alignas(64) const void *handle;
    struct sight *sight;
    int32_t device;
    struct bounds bounds; /* within these, nothing else about the sight matters */
};

/* What a warm launch reads and writes comes first, and fits one cache line. */
struct thread {
    _Alignas(64) uint64_t generation;
    int32_t device;   /* the current context's, or DEVICE_UNSURE */
    bool vets_after;  /* judges a launch once it has been made */
    bool has_one_gpu; /* so that no change of context can change the device */
    size_t mask;      /* `slots` has mask + 1 places, at most half of them taken */
    struct sight_slot *slots;
    size_t taken;
    _Atomic uint64_t counts[COUNTER_COUNT]; /* written by the owner alone */
    const void *context;                    /* the last one made current, or NULL if unsure */
    struct memo runtime_memo;               /* the last launch that the runtime itself refused */
    bool lookup_explained; /* CUDA 13 failed to find the kernel that it is about to launch */
    struct thread *prev, *next;
};

/* Raised when a handle may have changed its meaning. Each thread then empties its cache. */
extern _Atomic uint64_t sight_generation;

static inline void threads_forget_sights(void)
{
    atomic_fetch_add(&sight_generation, 1);
}

/* The calling thread's, with its cache up to date. NULL if memory ran out. */
struct thread *thread_get(void);

static inline void thread_count(struct thread *thread, enum counter counter)
{
    const uint64_t count = atomic_load_explicit(&thread->counts[counter], memory_order_relaxed);
    atomic_store_explicit(&thread->counts[counter], count + 1, memory_order_relaxed);
}

static inline size_t thread_first_slot(const struct thread *thread, const void *handle)
{
    return (size_t)(((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & thread->mask;
}

/* The handle's slot, or the empty one where it would be. */
static inline struct sight_slot *thread_slot(const struct thread *thread, const void *handle,
                                             int32_t device)
{
    for (size_t at = thread_first_slot(thread, handle);; at = (at + 1) & thread->mask) {
        struct sight_slot *slot = &thread->slots[at];
        if ((slot->handle == handle && slot->device == device) || !slot->sight)
            return slot;
    }
}

/* Takes the sight over. False, leaving it to the caller, if memory ran out. */
bool thread_keep(struct thread *thread, const void *handle, int32_t device, struct sight *sight);

/* Over all threads, living or not. */
uint64_t threads_total(enum counter counter);

/* After a fork, with the lock held: the child counts from zero. */
void threads_enter_child(void);
