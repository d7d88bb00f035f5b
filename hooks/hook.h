/* What every handler needs: which stub it was reached by, and where that forwards to. */
#pragma once

/* Declares the older versions of each call too, and leaves their names unmapped. */
#define __CUDA_API_VERSION_INTERNAL 1
#include <cudaTypedefs.h>
#include <stdatomic.h>

#include "hooks/stubs.h"
#include "shim/preload/calls/call.h"

struct hook {
    const char *symbol;
    const char *name; /* for cuGetProcAddress; for a linked row, its library's stem */
    int32_t version;  /* 0 for a linked row */
};

enum {
#define DRIVER(symbol, ...) HOOK_##symbol,
#define LINKED(library, symbol, handler) HOOK_##symbol,
#include "hooks/hooks.def"
    HOOK_COUNT
};

/* The newest CUDA version for which hooks.def lists every form of the names that it has. */
enum {
    HOOKS_CUDA_VERSION = 13000
};

extern HIDDEN const struct hook hooks[HOOK_COUNT];

/* A stub sets `here.stub`. A handler reads it before it calls anything that could reach another. */
_Static_assert(offsetof(struct here, stub) == 0, "stubs.S writes to the start of `here`");

/* Where each driver stub forwards to; for an export, NULL until its first call. */
extern HIDDEN _Atomic(void *) hook_targets[HOOK_COUNT * HOOK_WAYS];

/* What an export stands in front of: another preload's, or the driver's. NULL if there is none. */
void *hook_find_next(const struct hook *hook);

/* What a plug-in defines under that name itself, such as a stub that loads CUDA on demand. */
void *hook_find_own(const struct hook *hook, const void *caller);

/* Never NULL: with nothing to forward to, it gives a function that fails. */
COLD void *hook_bind_export(uint32_t stub, const void *caller);

/* All at once, so that no later call waits for the loader while a constructor waits for it. */
void hook_bind_exports(void);

/* A stub that forwards to `target`; or `target` itself, once the row has no stub left. */
void *hook_wrap(const struct hook *hook, void *target);

/* Its first stub. */
const void *hook_export(const struct hook *hook);

/* NULL if the address is no stub. */
const struct hook *hook_of_stub(const void *address);

/* NULL for an export that is not bound yet. */
static inline void *hook_known_target(uint32_t stub)
{
    return atomic_load_explicit(&hook_targets[stub], memory_order_acquire);
}

static inline void *hook_target(uint32_t stub, const void *caller)
{
    void *target = hook_known_target(stub);
    return target ? target : hook_bind_export(stub, caller);
}

static inline struct call hook_call(uint32_t stub, const void *caller)
{
    return (struct call){.api = hooks[stub / HOOK_WAYS].name, .caller = caller};
}

/* A handler's first line: declares `real`, which has its type, and `made`, the call as made. */
#define DRIVER_HOOK(handler)                                                                       \
    const uint32_t stub = here.stub;                                                               \
    const __typeof__(&(handler)) real = hook_target(stub, __builtin_return_address(0));            \
    const struct call made = hook_call(stub, __builtin_return_address(0));                         \
    (void)made

/* The same for a handler that only looks at the result: declares `call`, already entered. */
#define WATCHING_HOOK(handler)                                                                     \
    DRIVER_HOOK(handler);                                                                          \
    struct call call = made;                                                                       \
    call_enter(&call)

/* So that the compiler holds each handler to the driver's own type for it. */
#define DRIVER(symbol, name, version, handler) __typeof__ (*(PFN_##name##_v##version)0)(handler);
#define LINKED(...)
#include "hooks/hooks.def"

/* The C library's own, whose RTLD_NEXT starts after us. */
void *hook_libc_dlsym(void *handle, const char *symbol);
