/*
 * The dlsym hook. It runs in every process, also while a sanitizer is still starting: until a name
 * is known to be CUDA's, nothing here may be instrumented or call the string functions.
 */
#include <dlfcn.h>
#include <string.h>

#include "hooks/loader/targets.h"
#include "hooks/loader/variables.h"
#include "hooks/processor.h"
#include "shim/preload/calls/startup.h"
#include "shim/preload/calls/static_runtime.h"

#define BARE __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *dlsym_function(void *handle, const char *symbol);

/* Racing threads store the same values. */
static _Atomic(dlsym_function *) libc_dlsym, next_dlsym;

BARE void *hook_libc_dlsym(void *handle, const char *symbol)
{
    if (!libc_dlsym)
        libc_dlsym = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", processor_dlsym_version);
    /* Volatile, so that this is no tail call and the caller is always this library. */
    void *volatile found = libc_dlsym(handle, symbol);
    return found;
}

/* Another preload's, if it comes after us. */
BARE static dlsym_function *next(void)
{
    if (!next_dlsym)
        next_dlsym = (dlsym_function *)hook_libc_dlsym(RTLD_NEXT, "dlsym");
    return next_dlsym;
}

static const struct hook *hook_named(const char *symbol)
{
    for (size_t i = 0; i < HOOK_COUNT; i++) {
        if (strcmp(hooks[i].symbol, symbol) == 0)
            return &hooks[i];
    }
    return NULL;
}

/* Fails, and leaves dlerror() a message, as if we exported no such symbol. */
static void *find_nothing(void *handle, const char *symbol)
{
    (void)handle;
    return hook_libc_dlsym(RTLD_NEXT, symbol);
}

static void *find_in_library(void *handle, const char *symbol)
{
    const struct hook *hook = hook_named(symbol);
    startup_saw_lookup(symbol, 0);
    void *found = next()(handle, symbol);
    if (!hook || !found)
        return found;
    if (hook_of_stub(found) && !hook_find_next(hook))
        return find_nothing(handle, symbol);
    return hook_wrap(hook, found);
}

static dlsym_function *route_cuda_name(void *handle, const char *symbol, const void *caller)
{
    if (calls_in_progress.in_hook)
        return next();
    const struct hook *hook = hook_named(symbol);
    if (hook)
        variables_before_lookup(hook, caller);
    if (strncmp(symbol, "cuptiSubscribe", strlen("cuptiSubscribe")) == 0)
        static_runtime_release_cupti();
    if (symbol[2] == 'p' || symbol[2] == 'd')
        return next();
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        return find_in_library;
    /* These two find our export by themselves, which is right only if a driver is behind it. */
    return hook && !hook_find_next(hook) && hook_of_stub(hook_libc_dlsym(RTLD_DEFAULT, symbol))
               ? find_nothing
               : next();
}

/* Called by the stub, which then jumps to the function returned. */
BARE dlsym_function *hook_route_dlsym(void *handle, const char *symbol, const void *caller)
{
    const bool is_cuda =
        symbol && symbol[0] == 'c' && symbol[1] == 'u' &&
        ((symbol[2] >= 'A' && symbol[2] <= 'Z') || (symbol[2] == 'd' && symbol[3] == 'a') ||
         (symbol[2] == 'p' && symbol[3] == 't' && symbol[4] == 'i'));
    return is_cuda ? route_cuda_name(handle, symbol, caller) : next();
}
