#include "hooks/loader/targets.h"

#include <cuda.h>
#include <dlfcn.h>

#include "shim/common/system/objects.h"
#include "shim/preload/log/log.h"

_Atomic(void *) hook_targets[HOOK_COUNT * HOOK_WAYS];

extern HIDDEN const char hook_stubs[];

void *hook_find_next(const struct hook *hook)
{
    void *next = hook_libc_dlsym(RTLD_NEXT, hook->symbol);
    /* A plug-in may have loaded the driver where RTLD_NEXT does not look. */
    void *driver = next ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (driver)
        next = hook_libc_dlsym(driver, hook->symbol);
    dlerror();
    return next;
}

static CUresult no_driver(void)
{
    return CUDA_ERROR_NOT_FOUND;
}

void *hook_find_own(const struct hook *hook, const void *caller)
{
    struct loaded_object object;
    void *library = object_at((uintptr_t)caller, &object) && *object.name
                        ? dlopen(object.name, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    void *own = library ? hook_libc_dlsym(library, hook->symbol) : NULL;
    if (library)
        dlclose(library);
    dlerror();
    return hook_of_stub(own) ? NULL : own;
}

void *hook_bind_export(uint32_t stub, const void *caller)
{
    const struct hook *hook = &hooks[stub / HOOK_WAYS];
    void *next = hook_find_next(hook);
    if (next)
        atomic_store(&hook_targets[stub], next);
    else
        next = hook_find_own(hook, caller);
    return next ? next : (void *)no_driver;
}

void hook_bind_exports(void)
{
    static _Atomic bool bound;
    if (atomic_exchange(&bound, true))
        return;
    for (size_t row = 0; row < HOOK_COUNT; row++) {
        void *next = hooks[row].version ? hook_find_next(&hooks[row]) : NULL;
        if (next)
            atomic_store(&hook_targets[row * HOOK_WAYS], next);
    }
}

const void *hook_export(const struct hook *hook)
{
    return hook_stubs + (hook - hooks) * HOOK_WAYS * HOOK_STUB_BYTES;
}

const struct hook *hook_of_stub(const void *address)
{
    const size_t row = ((uintptr_t)address - (uintptr_t)hook_stubs) / HOOK_STUB_BYTES / HOOK_WAYS;
    return row < HOOK_COUNT ? &hooks[row] : NULL;
}

bool hook_is_wanted(const struct hook *hook)
{
    return !hook->for_recording || options_of_process()->record;
}

void *hook_wrap(const struct hook *hook, void *target)
{
    if (hook_of_stub(target) || !hook_is_wanted(hook))
        return target;
    const size_t first = (size_t)(hook - hooks) * HOOK_WAYS;
    for (size_t stub = first + 1; stub < first + HOOK_WAYS; stub++) {
        void *bound = NULL;
        if (atomic_compare_exchange_strong(&hook_targets[stub], &bound, target) || bound == target)
            return (void *)((uintptr_t)hook_stubs + stub * HOOK_STUB_BYTES);
    }
    log_trouble("%s has too many definitions in this process; calls to one go unchecked",
                hook->symbol);
    return target;
}
