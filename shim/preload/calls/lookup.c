#include "shim/preload/calls/lookup.h"

#include "shim/preload/calls/lowering.h"
#include "shim/preload/calls/substitution.h"
#include "shim/preload/calls/unloadable.h"

static CUresult vet_kernel(const struct world *world, const struct call *call, CUresult status,
                           struct meaning meaning, void **handle, const char *symbol)
{
    struct loaded_module *module = meaning.module;
    const bool absent = status == CUDA_ERROR_NOT_FOUND;
    if (status != CUDA_SUCCESS && !absent && !unloadable_status((int32_t)status))
        return status;
    if (substitution_hand_out(world, meaning, symbol, handle))
        return CUDA_SUCCESS;
    /* What our replacement left out is as unloadable as it was in the original. */
    if (absent && module->replacement.size &&
        loaded_module_find(module, loaded_module_any_entry(module, world->gpus->real.arch), symbol))
        status = CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (status != CUDA_SUCCESS) {
        if (unloadable_status((int32_t)status))
            unloadable_report(world, call, module, symbol, (int32_t)status);
        return status;
    }
    const int32_t refusal = unloadable_simulate(world, call, module, symbol);
    if (refusal)
        return (CUresult)refusal;
    meaning.kernel = loaded_module_kernel(module, symbol);
    if (!meaning.kernel) {
        world_out_of_memory();
        return status;
    }
    handles_add(*handle, meaning,
                meaning.kind == HANDLE_FUNCTION ? world_current_context(world) : NULL);
    lowering_announce(meaning.kernel);
    if (here.outer)
        here.outer->symbol = meaning.kernel->symbol;
    return status;
}

CUresult lookup_after_kernel(struct call *call, CUresult status, enum handle_kind kind,
                             void *handle, const void *owner, const char *symbol)
{
    const struct world *world = call->watched && handle && symbol ? world_get() : NULL;
    struct meaning meaning;
    if (world && handles_find(owner, &meaning)) {
        meaning.kind = kind;
        status = vet_kernel(world, call, status, meaning, handle, symbol);
        loaded_module_release(meaning.module);
    }
    return call_leave(call, status);
}

CUresult lookup_after_context_form(struct call *call, CUresult status, enum handle_kind kind,
                                   const void *handle, const void *source)
{
    const struct world *world = call->watched ? world_get() : NULL;
    struct meaning meaning;
    if (!world || !handles_find(source, &meaning))
        return call_leave(call, status);
    meaning.kind = kind;
    if (status == CUDA_SUCCESS)
        handles_add(*(void *const *)handle, meaning, world_current_context(world));
    else if (unloadable_status((int32_t)status))
        unloadable_report(world, call, meaning.module,
                          meaning.kernel ? meaning.kernel->symbol : NULL, (int32_t)status);
    loaded_module_release(meaning.module);
    return call_leave(call, status);
}
