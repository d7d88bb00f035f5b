#include "shim/preload/calls/other_devices.h"

#include <stdlib.h>

#include "policy/base/vendor.h"
#include "shim/common/system/objects.h"
#include "shim/common/system/path.h"
#include "shim/preload/log/folding.h"
#include "shim/preload/log/python.h"
#include "shim/preload/registry/object_survey.h"
#include "shim/preload/registry/questions.h"

static atomic_bool saw_pool;

static bool look_for_tuner(void *found, const char *function, const char *file, int32_t line)
{
    (void)function, (void)line;
    const char *package = strstr(file, "-packages/");
    *(bool *)found =
        package && (strstr(package, "autotun") || strstr(package, "/torch/_inductor/"));
    return !*(bool *)found;
}

static bool is_called_by_tuner(void)
{
    bool found = false;
    python_frames(look_for_tuner, &found);
    return found;
}

static void gather_evidence(struct kernel_use *use, const struct kernel_state *state)
{
    const struct loaded_module *module = state->info.module;
    use->framework = framework_of(module->object);
    use->compiled_at_run_time = module->compiled_at_run_time;
    use->asked = state->info.kernel->asked;
    /* A framework's own questions say nothing about a kernel that it compiled for the user. */
    if (use->framework == FRAMEWORK_NONE)
        use->asked |= questions_of(module->object) |
                      (object_reads_properties(module->object) ? ASKED_PROPERTIES : 0);
    if (use->compiled_at_run_time)
        use->is_tuned = is_called_by_tuner();
    else if (!use->there->entry && (use->asked || use->framework != FRAMEWORK_NONE))
        use->object_has_code = object_has_code_for(module->object, use->other);
}

void other_devices_weigh_kernel(const struct process_state *process, struct kernel_call call,
                                size_t index, struct verdicts *verdicts)
{
    const struct kernel_state *state = call.kernel;
    const struct judged_device judged = judged_device_at(process, state->device, index);
    if (judged.role == ROLE_RUNNING || !adaptation_concerns(verdicts))
        return;
    struct kernel_use use = {.running = &process->gpus[state->device].real,
                             .other = judged.device,
                             .here = &state->code[JUDGED_RUNNING],
                             .there = &state->code[index],
                             .launch = call.launch,
                             .dynamic_shared =
                                 call.launch ? (int64_t)(uint32_t)call.launch->shared : call.opt_in,
                             .pretence = judged.role == ROLE_TARGET        ? PRETENCE_NONE
                                         : process->options->simulate_arch ? PRETENCE_ARCHITECTURE
                                                                           : PRETENCE_LIMITS};
    if (adaptation_fills_shared(use.running, &use.here->facts, use.dynamic_shared))
        questions_settle_shared_memory(state->info.module->object);
    gather_evidence(&use, state);
    adaptation_judge_kernel(&use, verdicts);
}

struct allocator other_devices_allocator(const struct process_state *process, const void *caller,
                                         int32_t gpu, uint64_t device_bytes)
{
    struct loaded_object object = {.name = ""};
    object_at((uintptr_t)caller, &object);
    const struct memory_use use = {.running = &process->gpus[gpu].real,
                                   .framework = framework_of(object.name),
                                   .size = device_bytes,
                                   .free_seen = questions_free_memory()};
    const struct allocator allocator = {
        .is_vendors = vendor_library(object.name) && !vendor_runtime_or_driver(object.name),
        .retries = device_bytes && adaptation_retries(use.framework),
        .sizes_pool = device_bytes && adaptation_sizes_pool(&use)};
    if (allocator.retries || allocator.sizes_pool)
        saw_pool = true;
    return allocator;
}

bool other_devices_saw_pool(void)
{
    return saw_pool;
}

void other_devices_judge_type(const struct process_state *process, const struct subject *subject,
                              const char *library, enum type_family family)
{
    const struct device_list *targets = &process->options->targets;
    struct verdicts *verdicts = targets->count ? verdicts_new() : NULL;
    folding_begin();
    for (size_t i = 0; verdicts && i < targets->count; i++) {
        const struct judged_device target = {&targets->items[i], NO_NUMBER, ROLE_TARGET};
        verdicts->count = 0;
        library_judge_type(target.device, library, family, verdicts);
        judging_log_all(subject, target, verdicts);
    }
    folding_end();
    free(verdicts);
}

void other_devices_judge_kernel_type(const struct process_state *process,
                                     const struct subject *subject)
{
    if (!subject->object || !process->options->targets.count)
        return;
    const char *name = path_base(subject->object);
    const char *library = words_start(name, "libcublas")            ? "cuBLAS"
                          : words_start(name, "libcudnn")           ? "cuDNN"
                          : framework_of(name) == FRAMEWORK_PYTORCH ? "PyTorch"
                                                                    : NULL;
    const enum type_family family = library ? library_kernel_type(subject->symbol) : TYPE_ORDINARY;
    if (family != TYPE_ORDINARY)
        other_devices_judge_type(process, subject, library, family);
}
