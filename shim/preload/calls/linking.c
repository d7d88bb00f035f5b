#include "shim/preload/calls/linking.h"

#include "shim/preload/calls/start_record.h"
#include "shim/preload/calls/unloadable.h"
#include "shim/preload/remedies/lowering.h"

bool link_add_rewritten(struct link_call *call)
{
    const struct process_state *process = call_process(&call->call);
    if (!process || process->options->fallback == FALLBACK_OFF || (!call->data && !call->name) ||
        (call->type != CU_JIT_INPUT_PTX && call->type != CU_JIT_INPUT_FATBINARY))
        return false;
    const void *caller = call_site(&call->call);
    struct loaded_module *module = call->module = call->data
                                                      ? loaded_module_open(call->data, caller)
                                                      : loaded_module_open_file(call->name, caller);
    if (!module || module->vendor || !lowering_prepare_link_input(process, module))
        return false;
    const CUresult status = process->driver.link_add(
        call->state, CU_JIT_INPUT_PTX, module->replacement.data, module->replacement.size + 1,
        call->name, call->option_count, call->options, call->values);
    if (status == CUDA_SUCCESS) {
        lowering_announce_all(module);
        return true;
    }
    lowering_rejected(process, module, status);
    return false;
}

CUresult link_after(struct link_call *call, CUresult status)
{
    if (call->module && unloadable_status((int32_t)status))
        unloadable_explain(call_process(&call->call), &call->call, call->module, NULL,
                           (int32_t)status);
    loaded_module_release(call->module);
    /* Any other failure is for the program to report: it has the linker's log. */
    call_leave(&call->call, CUDA_SUCCESS);
    return status;
}
