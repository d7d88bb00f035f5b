#include "shim/preload/calls/linking.h"

#include "policy/base/array.h"
#include "policy/code/link_file.h"
#include "shim/common/system/file.h"
#include "shim/preload/calls/start_record.h"
#include "shim/preload/calls/unloadable.h"
#include "shim/preload/log/log.h"
#include "shim/preload/registry/object_names.h"
#include "shim/preload/remedies/lowering.h"

/* Keeps the module in the call, and returns its replacement, which may be empty. */
static struct span rewrite_module(struct link_call *call, struct loaded_module *module)
{
    if (!module || !ARRAY_RESERVE(call->modules, call->module_capacity, call->module_count + 1)) {
        loaded_module_release(module);
        log_out_of_memory();
        return (struct span){0};
    }
    call->modules[call->module_count++] = module;
    return !module->vendor && lowering_prepare_link_input(call_process(&call->call), module)
               ? text_span(&module->replacement)
               : (struct span){0};
}

static struct span rewrite_fat_binary(void *context, struct span fat_binary)
{
    struct link_call *call = context;
    struct loaded_module *module = loaded_module_open(fat_binary.data, call_site(&call->call));
    if (module && !call->data)
        module->object = object_name_keep(call->name);
    return rewrite_module(call, module);
}

/* A file that cannot be read is for the driver to report. */
static struct span rewrite_file(struct link_call *call, struct text *out)
{
    struct file file = {0};
    const bool changed =
        (call->data || file_open(call->name, &file, NULL)) &&
        link_file_rewrite(call->data ? span_of(call->data, call->size) : file.bytes,
                          rewrite_fat_binary, call, out);
    file_close(&file);
    if (out->failed)
        log_out_of_memory();
    return changed && !out->failed ? text_span(out) : (struct span){0};
}

static struct span rewrite_input(struct link_call *call, struct text *file)
{
    const void *caller = call_site(&call->call);
    if (call->type == CU_JIT_INPUT_OBJECT || call->type == CU_JIT_INPUT_LIBRARY)
        return object_is_vendor(caller) ? (struct span){0} : rewrite_file(call, file);
    if (call->type != CU_JIT_INPUT_PTX && call->type != CU_JIT_INPUT_FATBINARY)
        return (struct span){0};
    return rewrite_module(call, call->data ? loaded_module_open(call->data, caller)
                                           : loaded_module_open_file(call->name, caller));
}

bool link_add_rewritten(struct link_call *call)
{
    const struct process_state *process = call_process(&call->call);
    if (!process || process->options->fallback == FALLBACK_OFF || (!call->data && !call->name))
        return false;
    struct text file = {0};
    const struct span input = rewrite_input(call, &file);
    CUresult status = CUDA_SUCCESS;
    if (input.size)
        status = process->driver.link_add(call->state, call->type, (void *)input.data,
                                          input.size + (call->type == CU_JIT_INPUT_PTX), call->name,
                                          call->option_count, call->options, call->values);
    text_close(&file);
    for (size_t i = 0; input.size && i < call->module_count; i++) {
        if (status == CUDA_SUCCESS)
            lowering_announce_all(call->modules[i]);
        else if (call->modules[i]->replacement.size)
            lowering_rejected(process, call->modules[i], status);
    }
    return input.size && status == CUDA_SUCCESS;
}

/* The module that the fallback gave up on, or else the first. */
static struct loaded_module *failed_module(const struct link_call *call)
{
    for (size_t i = 0; i < call->module_count; i++)
        if (call->modules[i]->lowered.failure.message[0])
            return call->modules[i];
    return call->modules[0];
}

CUresult link_after(struct link_call *call, CUresult status)
{
    if (call->call.watched && status == CUDA_SUCCESS && call->type != CU_JIT_INPUT_CUBIN)
        unloadable_note_link();
    if (call->module_count && unloadable_status((int32_t)status))
        unloadable_explain(call_process(&call->call), &call->call, failed_module(call), NULL,
                           (int32_t)status);
    for (size_t i = 0; i < call->module_count; i++)
        loaded_module_release(call->modules[i]);
    free((void *)call->modules);
    /* Any other failure is for the program to report: it has the linker's log. */
    call_leave(&call->call, CUDA_SUCCESS);
    return status;
}
