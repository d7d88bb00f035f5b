/*
 * Where a hook on the runtime or CUPTI forwards to. A process can hold several copies of each, of
 * one version or two, some loaded RTLD_LOCAL; a call must reach the one that its caller is bound
 * to.
 */
#pragma once

#include "hooks/hook.h"

enum {
    LINKED_VERSIONS = 2
};

struct linked_copy {
    /* For each version that callers may ask for, by stub; NULL for the stubs of all else. */
    _Atomic(void *) targets[LINKED_VERSIONS][HOOK_COUNT * HOOK_WAYS];
    _Atomic bool bound;
    void *library;
    int32_t major;     /* 0 if it has neither of our versions */
    const void *probe; /* one of its functions, to know it by */
    const char *path;
    struct linked_copy *next;
};

struct linked_binding {
    uintptr_t start, size;
    _Atomic(void *) *targets;
};

/* The last objects that called from this thread. */
struct linked_callers {
    uint32_t generation;
    struct linked_binding bindings[4];
};

extern THREAD_LOCAL struct linked_callers linked_callers;

/* Raised when an object may have gone, and another taken its addresses. */
extern HIDDEN _Atomic uint32_t linked_generation;

/* Never NULL: with no such library loaded it gives a function that fails. */
COLD void *linked_bind(uint32_t stub, const void *caller);

static inline int32_t linked_major(uint32_t stub)
{
    return 12 + (int32_t)(stub % HOOK_WAYS);
}

static inline struct runtime_call linked_call(uint32_t stub, const void *caller, const void *kernel,
                                              const struct launch *launch)
{
    return (struct runtime_call){.api = hooks[stub / HOOK_WAYS].symbol,
                                 .caller = caller,
                                 .kernel = kernel,
                                 .launch = launch,
                                 .major = linked_major(stub)};
}

/* `caller` is any address within the calling object. NULL if this thread has not bound it. */
static inline const struct linked_binding *linked_known(uint32_t stub, const void *caller)
{
    if (linked_callers.generation != atomic_load_explicit(&linked_generation, memory_order_relaxed))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(linked_callers.bindings); i++) {
        const struct linked_binding *binding = &linked_callers.bindings[i];
        if ((uintptr_t)caller - binding->start < binding->size && binding->targets[stub])
            return binding;
    }
    return NULL;
}

static inline void *linked_target(uint32_t stub, const void *caller)
{
    const struct linked_binding *binding = linked_known(stub, caller);
    return binding ? binding->targets[stub] : linked_bind(stub, caller);
}
