/* Where each driver stub forwards to, and how the loader is asked for that. */
#pragma once

#include <stdatomic.h>

#include "hooks/table.h"

/* By stub number. For an export, NULL until its first call. */
extern HIDDEN _Atomic(void *) hook_targets[HOOK_COUNT * HOOK_WAYS];

/* The function that an export hides: another preload's, or the driver's. NULL if there is none. */
void *hook_find_next(const struct hook *hook);

/* What a plug-in defines under that name itself, such as a stub that loads CUDA on demand. */
void *hook_find_own(const struct hook *hook, const void *caller);

/* Never NULL: with nothing to forward to, it gives a function that fails. */
COLD void *hook_bind_export(uint32_t stub, const void *caller);

/* All at once, so that no later call waits for the loader while a constructor waits for it. */
void hook_bind_exports(void);

/* False if this run has no use for the row. A look-up then gets the driver's own function. */
bool hook_is_wanted(const struct hook *hook);

/* A stub that forwards to `target`; or `target` itself, once the row has no stub left. */
void *hook_wrap(const struct hook *hook, void *target);

/* Its first stub. */
const void *hook_export(const struct hook *hook);

/* NULL if the address is no stub. */
const struct hook *hook_of_stub(const void *address);

static inline void *hook_target(uint32_t stub, const void *caller)
{
    void *target = atomic_load_explicit(&hook_targets[stub], memory_order_acquire);
    return target ? target : hook_bind_export(stub, caller);
}

/* The C library's own, whose RTLD_NEXT starts after us. */
void *hook_libc_dlsym(void *handle, const char *symbol);
