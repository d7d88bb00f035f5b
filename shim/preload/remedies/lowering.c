#include "shim/preload/remedies/lowering.h"

#include <stdio.h>

#include "policy/code/fatbin/write.h"
#include "policy/device/driver_branch.h"
#include "policy/device/image_choice.h"
#include "shim/preload/log/log.h"

struct plan {
    int32_t arch; /* the lowest among the devices that get the rewritten module, or 0 */
    bool needed;  /* some device could not load the original */
    bool for_all;
};

static bool loads(const struct loaded_module *module, const struct device *device)
{
    return image_choose(&module->code, device).outcome <= CHOICE_PTX;
}

static struct plan plan_for(const struct process_state *process, const struct loaded_module *module)
{
    const bool force = process->options->fallback == FALLBACK_FORCE;
    struct plan plan = {.for_all = true};
    for (int32_t i = 0; i < process->gpu_count; i++) {
        const struct gpu *gpu = &process->gpus[i];
        /* Code made at run time was made for the architecture that the program was told of. */
        const bool simulated_lacks =
            process->simulating &&
            (!module->compiled_at_run_time || process->options->simulate_arch) &&
            (force || !loads(module, &gpu->simulated));
        const bool lacks = !loads(module, &gpu->real);
        if (!simulated_lacks && !lacks && !force) {
            plan.for_all = false;
            continue;
        }
        const int64_t arch =
            simulated_lacks ? min64(gpu->simulated.arch, gpu->real.arch) : gpu->real.arch;
        plan.arch = (int32_t)(plan.arch ? min64(plan.arch, arch) : arch);
        plan.needed = plan.needed || lacks || (simulated_lacks && !loads(module, &gpu->simulated));
    }
    return plan;
}

/* --fallback force is for testing atomics. It must not drop a kernel that would have run. */
static bool worth_forcing(const struct fallback *lowered)
{
    bool changed = false;
    for (size_t i = 0; i < lowered->kernel_count; i++) {
        if (lowered->kernels[i].refused[0])
            return false;
        changed = changed || lowered->kernels[i].lowered;
    }
    return changed;
}

static bool lower(const struct process_state *process, struct loaded_module *module,
                  struct plan plan, const struct code_entry *source, struct error *error)
{
    const struct fallback_request request = {
        .arch = plan.arch,
        .max_ptx_version = branch_ptx_version(process->gpus->real.cuda_version),
        .force = process->options->fallback == FALLBACK_FORCE};
    struct text scratch = {0};
    struct span ptx;
    struct fallback lowered;
    const bool ok = module_unpack(source, &scratch, &ptx, error) &&
                    fallback_lower(ptx, &request, &lowered, error);
    text_close(&scratch);
    if (!ok)
        return false;
    if (!plan.needed && !worth_forcing(&lowered)) {
        fallback_close(&lowered);
        return true;
    }
    /* With the original entries beside it, a device that can load those still prefers them. */
    const struct code_module none = {0};
    if (!fatbin_with_ptx(plan.for_all ? &none : &module->code, text_span(&lowered.ptx),
                         lowered.target, lowered.ptx_version, &module->replacement)) {
        fallback_close(&lowered);
        text_close(&module->replacement);
        return error_set(error, "out of memory");
    }
    text_close(&lowered.ptx);
    module->lowered = lowered;
    module->lowered_arch = plan.arch;
    module->lowered_for_all = plan.for_all;
    return true;
}

bool lowering_prepare(const struct process_state *process, struct loaded_module *module)
{
    if (process->options->fallback == FALLBACK_OFF)
        return false;
    const struct plan plan = plan_for(process, module);
    const struct code_entry *source = plan.arch ? fallback_source(&module->code, plan.arch) : NULL;
    struct error error;
    if (source && !lower(process, module, plan, source, &error))
        log_trouble("a module in %s was loaded untouched, since it could not be rewritten: %s",
                    loaded_module_name(module), error.message);
    return module->replacement.size > 0;
}

void lowering_announce(struct loaded_kernel *kernel)
{
    const struct loaded_module *module = kernel->module;
    const struct fallback_kernel *lowered =
        module->lowered.kernel_count ? fallback_kernel(&module->lowered, kernel->symbol) : NULL;
    if (!lowered || atomic_exchange(&kernel->announced, true))
        return;
    char message[200];
    snprintf(message, sizeof message, "rewrote its PTX for sm_%d, lowering %u instruction%s%s",
             module->lowered_arch, lowered->lowered, lowered->lowered == 1 ? "" : "s",
             module->lowered_for_all ? "" : "; devices that can load the original keep it");
    log_event(&(struct event){.action = "fallback",
                              .symbol = kernel->symbol,
                              .object = module->object,
                              .message = message});
}
