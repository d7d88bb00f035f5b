#include "shim/preload/calls/loading.h"

#include "shim/preload/calls/start_record.h"
#include "shim/preload/calls/unloadable.h"
#include "shim/preload/log/log.h"
#include "shim/preload/remedies/embedded_ptx.h"
#include "shim/preload/remedies/kernel_copies.h"
#include "shim/preload/remedies/lock_table.h"
#include "shim/preload/remedies/lowering.h"
#include "shim/preload/remedies/substitution.h"

static void open_module(struct load_call *call)
{
    const void *caller = call_site(&call->call);
    call->module = call->path ? loaded_module_open_file(call->path, caller)
                              : loaded_module_open(call->original, caller);
    if (call->module)
        call->module->jit = call->jit_line;
    else
        log_out_of_memory();
}

enum answer load_before(struct load_call *call)
{
    call->original = call->image;
    call->process = call_process(&call->call);
    const struct options *options = call->process ? call->process->options : NULL;
    if (options && judged_device_count(call->process, false) > 1)
        call->jit_line = jit_line_of(call->jit.count, call->jit.options, call->jit.values);
    /* Otherwise the bytes are not touched until the driver has accepted them. */
    if (!options || (!call->image && !call->path) ||
        (options->fallback == FALLBACK_OFF && !options->substitution_count &&
         !options->simulate_arch))
        return ANSWER_FORWARD;
    open_module(call);
    struct loaded_module *module = call->module;
    if (!module || module->vendor)
        return ANSWER_FORWARD;
    if (lowering_prepare(call->process, module, call->original) ||
        substitution_prepare(call->process, module) || embedded_ptx_prepare(call->process, module))
        call->image = module->replacement.data;
    module->takes_locks = options->fallback != FALLBACK_OFF && lock_table_is_needed(module);
    /* With substitutes, each kernel is refused or replaced when it is looked up. */
    const int32_t refusal = call->kind == HANDLE_MODULE && !options->substitution_count
                                ? unloadable_simulate(call->process, &call->call, module, NULL)
                                : 0;
    if (!refusal)
        return call->image == call->original ? ANSWER_FORWARD : ANSWER_FORWARD_CHANGED;
    loaded_module_release(module);
    return call_refuse_if(&call->call, refusal);
}

CUresult load_replacement(const struct load_call *call, void *handle)
{
    const struct driver *driver = &call->process->driver;
    return call->kind == HANDLE_MODULE
               ? driver->module_load(handle, call->image)
               : driver->library_load(handle, call->image, NULL, NULL, 0, NULL, NULL, 0);
}

bool load_must_retry(struct load_call *call, CUresult status, void *handle)
{
    if (call->image == call->original)
        return false;
    const struct driver *driver = &call->process->driver;
    /* A library is compiled at its first use. Do that now, while the original can still be loaded.
     */
    if (status == CUDA_SUCCESS && call->kind == HANDLE_LIBRARY &&
        process_current_context(call->process)) {
        CUmodule module;
        status = driver->library_module(&module, *(CUlibrary *)handle);
        if (status != CUDA_SUCCESS)
            driver->library_unload(*(CUlibrary *)handle);
    }
    if (status == CUDA_SUCCESS)
        return false;
    lowering_rejected(call->process, call->module, status);
    call->image = call->original;
    return true;
}

CUresult load_after(struct load_call *call, CUresult status, const void *handle)
{
    const bool unloadable = unloadable_status((int32_t)status);
    if (call->process && !call->module && (status == CUDA_SUCCESS || unloadable))
        open_module(call);
    if (call->module && status == CUDA_SUCCESS)
        handles_add(*(void *const *)handle, (struct handle_info){call->kind, call->module, NULL},
                    call->kind == HANDLE_MODULE ? process_current_context(call->process) : NULL);
    else if (call->module && unloadable)
        unloadable_explain(call->process, &call->call, call->module, NULL, (int32_t)status);
    loaded_module_release(call->module);
    return call_leave(&call->call, status);
}

void unload_before(struct unload_call *call, const void *handle)
{
    struct handle_info info;
    if (!call->call.watched || !handles_find(handle, &info))
        return;
    /* Held until the driver is done, which may still be reading our replacement's bytes. */
    call->module = info.module;
    kernel_copies_drop(info.module, NULL);
    handles_drop_module(handle);
}

CUresult unload_after(struct unload_call *call, CUresult status)
{
    loaded_module_release(call->module);
    return call_leave(&call->call, status);
}
