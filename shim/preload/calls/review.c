#include "shim/preload/calls/review.h"

#include "policy/rules/advice.h"
#include "policy/rules/behaviour.h"
#include "policy/rules/code.h"
#include "shim/common/filter/filter.h"

static bool any_would_run(const struct code_image *image, int32_t arch)
{
    for (size_t i = 0; i < image->kernel_count; i++) {
        if (fallback_would_run(&image->kernels[i].behaviour, image->target, arch))
            return true;
    }
    return false;
}

void review_missing(struct loaded_module *module, const struct device *device, const char *symbol,
                    struct verdicts *verdicts)
{
    const struct code_image *image =
        loaded_module_image(module, loaded_module_any_entry(module, device->arch));
    const struct code_kernel *kernel = image && symbol ? image_kernel(image, symbol) : NULL;
    const bool fallback_runs =
        image && image->kind == CODE_PTX &&
        (kernel ? fallback_would_run(&kernel->behaviour, image->target, device->arch)
                : any_would_run(image, device->arch));
    code_judge_module(device, &module->code, fallback_runs, verdicts);
    if (kernel)
        behaviour_judge_support(device, &kernel->behaviour, image->target, verdicts);
}

static void judge_stub(struct loaded_module *module, const struct code_entry *loaded,
                       const struct code_kernel *kernel, struct verdicts *verdicts)
{
    const size_t before = verdicts->count;
    for (size_t i = module->code.count; i-- > 0 && verdicts->count == before;) {
        const struct code_entry *entry = &module->code.entries[i];
        if (entry->kind != loaded->kind || entry == loaded)
            continue;
        const struct code_kernel *other = loaded_module_find(module, entry, kernel->symbol);
        if (other)
            code_judge_stub(&kernel->behaviour, &other->behaviour, entry->target, verdicts);
    }
}

static void add_unchecked(struct verdicts *verdicts, const char *why)
{
    verdicts_add(verdicts, RULE_UNCHECKED, 0, NO_NUMBER, NO_NUMBER,
                 "registers and static shared memory are unknown for this device: %s", why);
}

static void judge_loaded(const struct sight *sight, struct judged judged,
                         const struct code_entry *entry, struct verdicts *verdicts)
{
    struct loaded_module *module = sight->meaning.module;
    const struct code_image *image = loaded_module_image(module, entry);
    if (!image)
        return;
    const struct code_kernel *kernel = image_kernel(image, sight->meaning.kernel->symbol);
    if (judged.role == ROLE_TARGET) {
        code_judge_toolkit(judged.device, image->toolkit, verdicts);
        if (!kernel)
            verdict_fix(verdicts_add(verdicts, RULE_NO_KERNEL_IMAGE, CUDA_ERROR_NOT_FOUND,
                                     NO_NUMBER, NO_NUMBER,
                                     "the module's code for %s lacks this "
                                     "kernel",
                                     code_target_name(entry->target).text),
                        "compile the kernel for every architecture, or do not launch it there");
    }
    if (!kernel)
        return;
    if (!module->compiled_at_run_time && !module->lowered.kernel_count)
        code_judge_module(judged.device, &module->code, false, verdicts);
    if (kernel->behaviour.is_stub)
        judge_stub(module, entry, kernel, verdicts);
    advice_judge_fp64(judged.device, &kernel->behaviour, verdicts);
}

static void judge_for(const struct sight *sight, size_t index, struct judged judged,
                      struct verdicts *verdicts)
{
    struct loaded_module *module = sight->meaning.module;
    const struct code_entry *entry = sight_entry(module, judged.device, judged.role);
    if (entry)
        judge_loaded(sight, judged, entry, verdicts);
    if (known(sight->facts[index].registers) || judged.role == ROLE_SIMULATED)
        return;
    if (entry)
        add_unchecked(verdicts, entry->kind == CODE_PTX ? "the module has only PTX for it"
                                                        : "its image could not be read");
    else if (module->compiled_at_run_time)
        add_unchecked(verdicts, "the module was compiled at run time, for the running device");
    else if (!module->code.count || judged.role == ROLE_RUNNING)
        add_unchecked(verdicts, "the module's code could not be read");
    else
        review_missing(module, judged.device, sight->meaning.kernel->symbol, verdicts);
}

static void judge_faults(const struct world *world, const struct sight *sight,
                         struct verdicts *verdicts)
{
    const struct code_kernel *kernel = sight->code;
    /* Only PTX shows these faults, and it is costly to unpack. Both leave an atomic behind. */
    if (kernel && known(kernel->facts.registers) &&
        (kernel->behaviour.atomic_count || !kernel->behaviour.known))
        kernel = loaded_module_suspect(sight->meaning.module, world->gpus[sight->device].real.arch,
                                       kernel->symbol);
    if (kernel)
        behaviour_judge_faults(&kernel->behaviour, verdicts);
}

void review_kernel(const struct world *world, struct sight *sight, const char *api)
{
    const struct loaded_module *module = sight->meaning.module;
    const struct options *options = world->options;
    sight->reviewed = true;
    if (module->vendor || !filter_wants_object(options, module->object))
        return;
    const struct kernel_behaviour *behaviour = sight->code ? &sight->code->behaviour : NULL;
    sight->checks_pointers = behaviour && (behaviour_has_scope(behaviour, SCOPE_SYSTEM) ||
                                           (filter_wants_rule(options, RULE_ATOMIC_SCOPE) &&
                                            behaviour_has_scope(behaviour, SCOPE_DEVICE)));

    /* Once for all threads; but to block a kernel, each must learn the outcome. */
    const uint64_t bit = UINT64_C(1) << (sight->device % 64);
    if ((atomic_fetch_or(&sight->meaning.kernel->reviewed, bit) & bit) &&
        options->on_violation != ON_VIOLATION_BLOCK)
        return;
    const struct subject subject = {
        .api = api, .symbol = sight->meaning.kernel->symbol, .object = module->object};
    for (size_t i = 0; i < sight->judged_count; i++) {
        const struct judged judged = world_judged(world, sight->device, i);
        struct verdicts verdicts;
        verdicts.count = 0;
        if (i == JUDGED_RUNNING)
            judge_faults(world, sight, &verdicts);
        judge_for(sight, i, judged, &verdicts);
        /* Whether a device that is here can load the module was settled when it was looked up. */
        for (size_t j = 0; j < verdicts.count; j++) {
            if (judged.role != ROLE_TARGET && verdicts.items[j].status)
                continue;
            const int32_t refusal = report_verdict(&subject, judged, &verdicts.items[j]);
            sight->refusal = sight->refusal ? sight->refusal : refusal;
        }
    }
}
