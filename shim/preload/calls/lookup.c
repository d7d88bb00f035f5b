#include "shim/preload/calls/lookup.h"

#include "shim/preload/calls/start_record.h"
#include "shim/preload/calls/unloadable.h"
#include "shim/preload/log/log.h"
#include "shim/preload/remedies/lowering.h"
#include "shim/preload/remedies/substitution.h"

static CUresult check_kernel(const struct process_state *process, const struct call *call,
                             CUresult status, struct handle_info info, void **handle,
                             const char *symbol)
{
    struct loaded_module *module = info.module;
    const bool absent = status == CUDA_ERROR_NOT_FOUND;
    if (status != CUDA_SUCCESS && !absent && !unloadable_status((int32_t)status))
        return status;
    if (substitution_hand_out(process, info, symbol, handle))
        return CUDA_SUCCESS;
    /* A kernel that our replacement left out gets the error that the original module would give. */
    if (absent && module->replacement.size &&
        loaded_module_find(module, loaded_module_any_entry(module, process->gpus->real.arch),
                           symbol))
        status = CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (status != CUDA_SUCCESS) {
        if (unloadable_status((int32_t)status))
            unloadable_explain(process, call, module, symbol, (int32_t)status);
        return status;
    }
    const int32_t refusal = unloadable_simulate(process, call, module, symbol);
    if (refusal)
        return (CUresult)refusal;
    info.kernel = loaded_module_kernel(module, symbol);
    if (!info.kernel) {
        log_out_of_memory();
        return status;
    }
    handles_add(*handle, info,
                info.kind == HANDLE_FUNCTION ? process_current_context(process) : NULL);
    lowering_announce(info.kernel);
    if (call->runtime)
        call->runtime->symbol = info.kernel->symbol;
    return status;
}

CUresult lookup_after_kernel(struct call *call, CUresult status, enum handle_kind kind,
                             void *handle, const void *owner, const char *symbol)
{
    const struct process_state *process = handle && symbol ? call_process(call) : NULL;
    struct handle_info info;
    if (process && handles_find(owner, &info)) {
        info.kind = kind;
        status = check_kernel(process, call, status, info, handle, symbol);
        loaded_module_release(info.module);
    }
    return call_leave(call, status);
}

CUresult lookup_after_context_form(struct call *call, CUresult status, enum handle_kind kind,
                                   const void *handle, const void *source)
{
    const struct process_state *process = call_process(call);
    struct handle_info info;
    if (!process)
        return call_leave(call, status);
    /* A kernel may come from cuLibraryEnumerateKernels, and must share its state with its function.
     */
    const bool is_known = kind == HANDLE_FUNCTION && status == CUDA_SUCCESS
                              ? handles_find_kernel(process, source, call_site(call), &info)
                              : handles_find(source, &info);
    if (!is_known)
        return call_leave(call, status);
    info.kind = kind;
    if (status == CUDA_SUCCESS)
        handles_add(*(void *const *)handle, info, process_current_context(process));
    else if (unloadable_status((int32_t)status))
        unloadable_explain(process, call, info.module, info.kernel ? info.kernel->symbol : NULL,
                           (int32_t)status);
    loaded_module_release(info.module);
    return call_leave(call, status);
}
