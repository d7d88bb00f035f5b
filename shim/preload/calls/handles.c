#include "shim/preload/calls/handles.h"

#include <utlist.h>

#include "shim/preload/calls/lock.h"
#include "shim/preload/calls/thread.h"

struct handle {
    const void *key;
    struct meaning meaning;
    CUcontext context;
    struct handle *prev, *next; /* among its module's; then among those to be freed */
    UT_hash_handle hh;
};

static struct handle *handles;

static struct handle *find(const void *key)
{
    struct handle *handle;
    HASH_FIND_PTR(handles, &key, handle);
    return handle;
}

static void unlink_onto(struct handle *handle, struct handle **doomed)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds it, so is not empty */
    HASH_DEL(handles, handle);
    DL_DELETE(handle->meaning.module->handles, handle);
    handle->next = *doomed;
    *doomed = handle;
}

static void free_all(struct handle *doomed)
{
    if (doomed)
        threads_forget_sights();
    while (doomed) {
        struct handle *next = doomed->next;
        loaded_module_release(doomed->meaning.module);
        free(doomed);
        doomed = next;
    }
}

static bool insert(const void *key, struct meaning meaning, CUcontext context)
{
    struct handle *handle = malloc(sizeof *handle);
    if (!handle)
        return false;
    *handle = (struct handle){.key = key, .meaning = meaning, .context = context};
    HASH_ADD_PTR(handles, key, handle);
    if (!handle->hh.tbl) {
        free(handle);
        return false;
    }
    DL_APPEND(meaning.module->handles, handle);
    loaded_module_hold(meaning.module);
    return true;
}

void handles_add(const void *key, struct meaning meaning, CUcontext context)
{
    struct handle *doomed = NULL;
    live_lock();
    struct handle *old = find(key);
    if (old && (old->meaning.module != meaning.module || old->meaning.kernel != meaning.kernel)) {
        unlink_onto(old, &doomed);
        old = NULL;
    }
    const bool added = old || insert(key, meaning, context);
    live_unlock();
    free_all(doomed);
    if (!added)
        world_out_of_memory();
}

bool handles_find(const void *key, struct meaning *meaning)
{
    live_lock();
    const struct handle *handle = find(key);
    if (handle) {
        *meaning = handle->meaning;
        loaded_module_hold(meaning->module);
    }
    live_unlock();
    return handle != NULL;
}

bool handles_find_kernel(const struct world *world, const void *handle, const void *caller,
                         struct meaning *meaning)
{
    if (!handle)
        return false;
    if (handles_find(handle, meaning)) {
        if (meaning->kernel)
            return true;
        loaded_module_release(meaning->module);
    }
    const struct driver *driver = &world->driver;
    const char *symbol = NULL;
    CUmodule module = NULL;
    CUlibrary library = NULL;
    enum handle_kind kind = HANDLE_FUNCTION;
    if (driver->function_module(&module, (CUfunction)handle) == CUDA_SUCCESS) {
        driver->function_name(&symbol, (CUfunction)handle);
    } else if (driver->kernel_name(&symbol, (CUkernel)handle) == CUDA_SUCCESS) {
        driver->kernel_library(&library, (CUkernel)handle);
        kind = HANDLE_KERNEL;
    } else {
        return false;
    }
    const void *owner = module ? (const void *)module : (const void *)library;
    CUcontext context = module ? world_current_context(world) : NULL;
    if (!owner || !handles_find(owner, meaning)) {
        *meaning = (struct meaning){.kind = module ? HANDLE_MODULE : HANDLE_LIBRARY,
                                    .module = loaded_module_open(NULL, caller)};
        if (!meaning->module)
            return false;
        if (owner)
            handles_add(owner, *meaning, context);
    }
    meaning->kind = kind;
    meaning->kernel = loaded_module_kernel(meaning->module, symbol ? symbol : "(unnamed)");
    if (meaning->kernel)
        handles_add(handle, *meaning, context);
    else
        loaded_module_release(meaning->module);
    return meaning->kernel != NULL;
}

void handles_drop_module(const void *key)
{
    struct handle *doomed = NULL;
    live_lock();
    const struct handle *handle = find(key);
    const struct loaded_module *module = handle ? handle->meaning.module : NULL;
    while (module && module->handles)
        unlink_onto(module->handles, &doomed);
    live_unlock();
    free_all(doomed);
}

void handles_drop_context(CUcontext context)
{
    struct handle *doomed = NULL;
    struct handle *handle, *next;
    live_lock();
    HASH_ITER (hh, handles, handle, next) {
        if (handle->context == context)
            unlink_onto(handle, &doomed);
    }
    live_unlock();
    free_all(doomed);
    threads_forget_sights();
}
