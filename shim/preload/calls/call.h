/*
 * One intercepted call. A call is watched once, however many hooks it passes: while a thread is
 * inside a driver hook, the hooks beneath it (another preload's, or our own queries) only forward.
 */
#pragma once

#include <cuda.h>

#include "policy/rules/launch.h"
#include "shim/preload/calls/lock.h"

/* A runtime call in progress, for the driver hooks beneath it to consult. */
struct runtime_call {
    const char *api;
    const void *caller;
    const void *kernel;          /* as the program named it, if it named one */
    const struct launch *launch; /* with the size that the driver will see only 32 bits of */
    const char *symbol;          /* the kernel's, from CUPTI or from a look-up within the call */
    int32_t major;
    bool handled;   /* a driver hook has counted and judged it */
    bool explained; /* a driver hook has said why its module cannot be loaded */
};

struct here {
    uint32_t stub; /* the hooks' own: first, where their assembly expects it */
    bool inside;
    struct runtime_call *outer;
    struct thread *thread;
    uint64_t warm; /* the generation of its slots; or 0, to send the next launch the long way */
};

/* Initial-exec, so that reaching it is one instruction and never allocates. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
extern THREAD_LOCAL struct here here;

struct call {
    const char *api;
    const void *caller;
    bool watched;
    CUresult refusal; /* set when a before() answers false: return this and do not forward */
};

/* Whether this hook is the one to watch the call. If so, call_leave() must follow. */
static inline bool call_enter(struct call *call)
{
    call->watched = !here.inside && live_usable();
    here.inside = here.inside || call->watched;
    return call->watched;
}

static inline CUresult call_leave(const struct call *call, CUresult status)
{
    if (call->watched)
        here.inside = false;
    return status;
}

/* For a before(): false, having left the call. */
static inline bool call_refuse(struct call *call, int32_t status)
{
    call->refusal = call_leave(call, (CUresult)status);
    return false;
}

/* The name and the place of the call that the program made, which may be the runtime's. */
static inline const char *call_api(const struct call *call)
{
    return here.outer ? here.outer->api : call->api;
}

static inline const void *call_site(const struct call *call)
{
    return here.outer ? here.outer->caller : call->caller;
}

static inline void call_mark_handled(void)
{
    if (here.outer)
        here.outer->handled = true;
}
