/*
 * Where a hook on the runtime or CUPTI forwards to. A process can hold several copies of each, of
 * one version or two, some loaded RTLD_LOCAL; a call must reach the one that its caller is bound
 * to.
 */
#pragma once

#include "hooks/loader/targets.h"

struct linked_copy {
    _Atomic(void *) targets[HOOK_COUNT];
    _Atomic bool bound;
    void *library;
    int32_t major;     /* 0 if it has neither of our versions */
    const void *probe; /* one of its functions, to recognise it by */
    const char *path;
    struct linked_copy *next;
};

/* The last objects that called from this thread. */
struct linked_binding {
    uintptr_t start, size;
    const char *key;
    struct linked_copy *copy;
};

extern THREAD_LOCAL struct linked_binding linked_bindings[4];
extern THREAD_LOCAL uint32_t linked_seen;

/* Raised when an object may have gone, and another taken its addresses. */
extern HIDDEN _Atomic uint32_t linked_generation;

/* Never NULL: with no such library loaded it gives a function that fails. */
COLD void *linked_bind(uint32_t stub, const void *caller);

static inline int32_t linked_major(uint32_t stub)
{
    return 12 + (int32_t)(stub % HOOK_WAYS);
}

/* A different pointer for each library and version: an offset into the library's name. */
static inline const char *linked_key(uint32_t stub)
{
    return hooks[stub / HOOK_WAYS].name + stub % HOOK_WAYS;
}

/* `caller` is any address within the calling object. NULL if this thread has not bound it. */
static inline const struct linked_binding *linked_known(uint32_t stub, const void *caller)
{
    if (linked_seen != atomic_load_explicit(&linked_generation, memory_order_relaxed))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(linked_bindings); i++) {
        const struct linked_binding *binding = &linked_bindings[i];
        if ((uintptr_t)caller - binding->start < binding->size &&
            binding->key == linked_key(stub) && binding->copy->targets[stub / HOOK_WAYS])
            return binding;
    }
    return NULL;
}

static inline void *linked_target(uint32_t stub, const void *caller)
{
    const struct linked_binding *binding = linked_known(stub, caller);
    return binding ? binding->copy->targets[stub / HOOK_WAYS] : linked_bind(stub, caller);
}
