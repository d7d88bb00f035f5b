/* cuGetProcAddress: the driver answers first, and what it returned is wrapped. */
#include <dlfcn.h>
#include <string.h>

#include "hooks/handlers/driver.h"
#include "shim/preload/calls/judging.h"
#include "shim/preload/calls/startup.h"

/* Rows are in order of version, each per-thread form after its plain form. */
static const struct hook *by_version(const char *name, int version, cuuint64_t flags)
{
    const struct hook *found = NULL;
    for (const struct hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++) {
        if (hook->version && hook->version <= version && strcmp(hook->name, name) == 0 &&
            hook_is_wanted(hook) &&
            (!hook->is_per_thread || (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)))
            found = hook;
    }
    return found;
}

/* Past our headers the signature may have changed, unless it is still an export that we know. */
static const struct hook *by_address(const char *name, const void *function)
{
    const struct hook *found = NULL;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    for (const struct hook *hook = hooks; driver && hook < hooks + HOOK_COUNT; hook++) {
        if (strcmp(hook->name, name) == 0 && hook_libc_dlsym(driver, hook->symbol) == function)
            found = hook;
    }
    dlerror();
    return found;
}

static CUresult wrap(struct call *call, CUresult status, const char *name, void **function,
                     int version, cuuint64_t flags)
{
    if (!call->watched || !name)
        return call_leave(call, status);
    startup_saw_lookup(name, version);
    const struct hook *hook =
        status == CUDA_SUCCESS && function && *function ? by_version(name, version, flags) : NULL;
    if (hook && version > HOOKS_CUDA_VERSION) {
        const bool has_rules = !hook->is_watched;
        hook = by_address(name, *function);
        if (!hook && has_rules)
            judging_log_unchecked(
                call->api,
                "%s for CUDA %d.%d is newer than cuvet knows; its calls are passed "
                "through unchecked",
                name, version / 1000, version % 1000 / 10);
    }
    if (hook)
        *function = hook_wrap(hook, *function);
    return call_leave(call, status);
}

CUresult on_resolve_v1(const char *name, void **function, int version, cuuint64_t flags)
{
    struct call call;
    const __typeof__(&on_resolve_v1) real = hook_enter(&call, CALLER);
    return wrap(&call, real(name, function, version, flags), name, function, version, flags);
}

CUresult on_resolve(const char *name, void **function, int version, cuuint64_t flags,
                    CUdriverProcAddressQueryResult *result)
{
    struct call call;
    const __typeof__(&on_resolve) real = hook_enter(&call, CALLER);
    return wrap(&call, real(name, function, version, flags, result), name, function, version,
                flags);
}
