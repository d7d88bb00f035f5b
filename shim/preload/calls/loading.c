#include "shim/preload/calls/loading.h"

#include "shim/preload/calls/lowering.h"
#include "shim/preload/calls/substitution.h"
#include "shim/preload/calls/unloadable.h"

static void open_module(struct load_call *call)
{
    const void *caller = call_site(&call->call);
    call->module = call->path ? loaded_module_open_file(call->path, caller)
                              : loaded_module_open(call->original, caller);
    if (!call->module)
        world_out_of_memory();
}

bool load_before(struct load_call *call)
{
    call->original = call->image;
    call->world = call_enter(&call->call) ? world_get() : NULL;
    const struct options *options = call->world ? call->world->options : NULL;
    /* Otherwise the bytes are not touched until the driver has found them sound. */
    if (!options || (!call->image && !call->path) ||
        (options->fallback == FALLBACK_OFF && !options->substitution_count &&
         !options->simulate_arch))
        return true;
    open_module(call);
    struct loaded_module *module = call->module;
    if (!module || module->vendor)
        return true;
    if (lowering_prepare(call->world, module) || substitution_prepare(call->world, module))
        call->image = module->replacement.data;
    /* With substitutes, each kernel is refused or replaced when it is looked up. */
    const int32_t refusal = call->kind == HANDLE_MODULE && !options->substitution_count
                                ? unloadable_simulate(call->world, &call->call, module, NULL)
                                : 0;
    if (!refusal)
        return true;
    loaded_module_release(module);
    return call_refuse(&call->call, refusal);
}

CUresult load_replacement(const struct load_call *call, void *handle)
{
    const struct driver *driver = &call->world->driver;
    return call->kind == HANDLE_MODULE
               ? driver->module_load(handle, call->image)
               : driver->library_load(handle, call->image, NULL, NULL, 0, NULL, NULL, 0);
}

bool load_must_retry(struct load_call *call, CUresult status, void *handle)
{
    if (call->image == call->original)
        return false;
    const struct driver *driver = &call->world->driver;
    /* A library is compiled at its first use. Bring that forward, while there is a way back. */
    if (status == CUDA_SUCCESS && call->kind == HANDLE_LIBRARY &&
        world_current_context(call->world)) {
        CUmodule module;
        status = driver->library_module(&module, *(CUlibrary *)handle);
        if (status != CUDA_SUCCESS)
            driver->library_unload(*(CUlibrary *)handle);
    }
    if (status == CUDA_SUCCESS)
        return false;
    struct loaded_module *module = call->module;
    journal_trouble("the driver answered %s to the rewritten form of a module in %s, so the "
                    "original was loaded",
                    driver_error_name(driver, (int32_t)status), loaded_module_name(module));
    text_close(&module->replacement);
    fallback_close(&module->lowered);
    module->lowered = (struct fallback){0};
    module->lowered_for_all = false;
    call->image = call->original;
    return true;
}

CUresult load_after(struct load_call *call, CUresult status, const void *handle)
{
    const bool unloadable = unloadable_status((int32_t)status);
    if (call->world && !call->module && (status == CUDA_SUCCESS || unloadable))
        open_module(call);
    if (call->module && status == CUDA_SUCCESS)
        handles_add(*(void *const *)handle, (struct meaning){call->kind, call->module, NULL},
                    call->kind == HANDLE_MODULE ? world_current_context(call->world) : NULL);
    else if (call->module && unloadable)
        unloadable_report(call->world, &call->call, call->module, NULL, (int32_t)status);
    loaded_module_release(call->module);
    return call_leave(&call->call, status);
}

void unload_before(struct unload_call *call, const void *handle)
{
    struct meaning meaning;
    if (!call_enter(&call->call) || !handles_find(handle, &meaning))
        return;
    /* Held until the driver is done, which may still be reading our replacement's bytes. */
    call->module = meaning.module;
    handles_drop_module(handle);
}

CUresult unload_after(struct unload_call *call, CUresult status)
{
    loaded_module_release(call->module);
    return call_leave(&call->call, status);
}
