#include "shim/preload/remedies/lowering.h"

#include <stdio.h>

#include "policy/code/fatbin/ptxas_options.h"
#include "policy/code/fatbin/write.h"
#include "policy/code/module_read.h"
#include "policy/code/relocatable.h"
#include "policy/device/driver_branch.h"
#include "policy/device/image_choice.h"
#include "policy/rules/launch.h"
#include "shim/preload/log/log.h"
#include "shim/preload/registry/handles.h"

struct plan {
    int32_t arch;           /* the lowest among the devices that get the rewritten module, or 0 */
    int64_t oldest, newest; /* what those devices really are, also under --simulate */
    bool needed;            /* some device could not load the original */
    bool for_all;
};

static bool loads(const struct code_module *code, const struct device *device)
{
    return image_choose(code, device).outcome <= CHOICE_PTX;
}

static struct plan plan_for(const struct process_state *process, const struct loaded_module *module,
                            const struct code_module *code)
{
    const bool force = process->options->fallback == FALLBACK_FORCE;
    struct plan plan = {.oldest = INT32_MAX, .for_all = true};
    for (int32_t i = 0; i < process->gpu_count; i++) {
        const struct gpu *gpu = &process->gpus[i];
        /* Code made at run time was made for the architecture that the program was told of. */
        const bool simulated_lacks =
            process->simulating &&
            (!module->compiled_at_run_time || process->options->simulate_arch) &&
            (force || !loads(code, &gpu->simulated));
        const bool lacks = !loads(code, &gpu->real);
        if (!simulated_lacks && !lacks && !force) {
            plan.for_all = false;
            continue;
        }
        const int64_t arch =
            simulated_lacks ? min64(gpu->simulated.arch, gpu->real.arch) : gpu->real.arch;
        plan.arch = (int32_t)(plan.arch ? min64(plan.arch, arch) : arch);
        plan.oldest = min64(plan.oldest, gpu->real.arch);
        plan.newest = max64(plan.newest, gpu->real.arch);
        plan.needed = plan.needed || lacks || (simulated_lacks && !loads(code, &gpu->simulated));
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

static struct fallback_request request_for(const struct process_state *process, struct plan plan)
{
    return (struct fallback_request){.arch = plan.arch,
                                     .max_ptx_version =
                                         branch_ptx_version(process->gpus->real.cuda_version),
                                     .force = process->options->fallback == FALLBACK_FORCE,
                                     .may_start_early = plan.newest >= FIRST_WITH_DEPENDENT_LAUNCH};
}

static bool lower_entry(const struct code_entry *source, const struct fallback_request *request,
                        struct fallback *lowered, struct error *error)
{
    struct text scratch = {0};
    struct span ptx;
    const bool ok = module_unpack(source, &scratch, &ptx, error) &&
                    fallback_lower(ptx, request, lowered, error);
    text_close(&scratch);
    return ok;
}

/*
 * With the original entries beside it, a device that can load those still prefers them. The options
 * stay, since a launch may count on -maxrregcount.
 */
static bool pack(const struct code_module *code, const struct code_entry *source, bool for_all,
                 struct fallback *lowered, struct text *out, struct error *error)
{
    const struct code_module none = {0};
    struct ptxas_options options;
    struct text line = {0};
    ptxas_options_read(source, &options);
    for (size_t i = 0; i < options.count; i++)
        text_printf(&line, "%s ", options.items[i]);
    text_puts(&line, options.is_relocatable ? "--compile-only " : "");
    const bool ok = !line.failed &&
                    fatbin_with_ptx(for_all ? &none : code, text_span(&lowered->ptx),
                                    lowered->target, lowered->ptx_version, text_string(&line), out);
    text_close(&line);
    text_close(&lowered->ptx);
    return ok || error_set(error, "out of memory");
}

/* PTX that has kept its wait for the newer devices does not load on the older ones. */
static bool pack_for_each(const struct code_module *code, const struct code_entry *source,
                          struct plan plan, struct fallback_request request,
                          struct fallback *lowered, struct text *out, struct error *error)
{
    if (lowered->target.arch <= plan.oldest)
        return pack(code, source, plan.for_all, lowered, out, error);
    struct text first = {0};
    struct code_module with_wait = {0};
    struct fallback without = {0};
    request.may_start_early = false;
    const bool ok = pack(code, source, plan.for_all, lowered, &first, error) &&
                    module_open(text_span(&first), &with_wait, error) &&
                    lower_entry(source, &request, &without, error) &&
                    pack(&with_wait, source, false, &without, out, error);
    fallback_close(&without);
    module_close(&with_wait);
    text_close(&first);
    return ok;
}

static bool lower_module(const struct process_state *process, struct loaded_module *module,
                         struct plan plan, struct error *error)
{
    const struct fallback_request request = request_for(process, plan);
    const struct code_entry *source = fallback_source(&module->code, plan.arch);
    if (!source)
        return true;
    if (!lower_entry(source, &request, &module->lowered, error))
        return false;
    return (!plan.needed && !worth_forcing(&module->lowered)) ||
           pack_for_each(&module->code, source, plan, request, &module->lowered,
                         &module->replacement, error);
}

/* The files of a program that was built with -rdc. Only those that a device cannot load are open.
 */
struct link {
    size_t count, open_count;
    struct code_module *inputs;
    struct code_entry *sources; /* one for each that is open, in order */
    struct text *replaced;
};

static bool link_open(const struct process_state *process, const struct loaded_module *module,
                      const void *const *fat_binaries, int32_t arch, struct link *link,
                      struct error *error)
{
    while (fat_binaries[link->count])
        link->count++;
    link->inputs = calloc(link->count + 1, sizeof *link->inputs);
    link->sources = calloc(link->count + 1, sizeof *link->sources);
    link->replaced = calloc(link->count + 1, sizeof *link->replaced);
    if (!link->inputs || !link->sources || !link->replaced) {
        link->count = 0;
        return error_set(error, "out of memory");
    }
    for (size_t i = 0; i < link->count; i++) {
        struct code_module *input = &link->inputs[i];
        if (!module_open(module_bytes_at(fat_binaries[i]), input, error))
            return false;
        if (!input->count || !plan_for(process, module, input).needed) {
            module_close(input);
            continue;
        }
        const struct code_entry *source = fallback_source(input, arch);
        if (!source)
            return error_set(error, "one of the files that were linked (-rdc) has no PTX");
        link->sources[link->open_count++] = *source;
    }
    return true;
}

static void link_close(struct link *link)
{
    for (size_t i = 0; i < link->count; i++) {
        module_close(&link->inputs[i]);
        text_close(&link->replaced[i]);
    }
    free(link->inputs);
    free(link->sources);
    free(link->replaced);
}

/* The files are judged together, since a kernel in one calls functions in others. */
static bool lower_inputs(struct link *link, struct fallback_request request, struct plan plan,
                         struct fallback *whole, struct error *error)
{
    if (!fallback_judge_linked(link->sources, link->open_count, request, whole, error))
        return false;
    request.whole = whole;
    const struct code_entry *source = link->sources;
    bool ok = true;
    for (size_t i = 0; ok && i < link->count; i++) {
        struct fallback lowered = {0};
        if (!link->inputs[i].count)
            continue;
        ok = lower_entry(source, &request, &lowered, error) &&
             pack_for_each(&link->inputs[i], source, plan, request, &lowered, &link->replaced[i],
                           error);
        fallback_close(&lowered);
        source++;
    }
    return ok;
}

/* The driver links the rewritten files, as it would have linked the original ones. */
static bool lower_linked(const struct process_state *process, struct loaded_module *module,
                         const void *image, struct plan plan, struct error *error)
{
    struct link link = {0};
    const bool keeps_machine_code = !plan.for_all || !loads(&module->code, &process->gpus->real);
    bool ok = link_open(process, module, relocatable_inputs(image), plan.arch, &link, error);
    if (ok && link.open_count)
        ok = lower_inputs(&link, request_for(process, plan), plan, &module->lowered, error) &&
             (relocatable_write(image, link.replaced, keeps_machine_code, &module->replacement) ||
              error_set(error, "out of memory"));
    link_close(&link);
    return ok;
}

static void give_up(struct loaded_module *module, const char *why)
{
    text_close(&module->replacement);
    fallback_close(&module->lowered);
    module->lowered_for_all = false;
    error_write(&module->lowered.failure, "%s", why);
}

void lowering_rejected(const struct process_state *process, struct loaded_module *module,
                       CUresult status)
{
    const char *answer = driver_error_name(&process->driver, (int32_t)status);
    struct error why = {""};
    log_trouble("the driver answered %s to the rewritten form of a module in %s, so the "
                "original was loaded",
                answer, loaded_module_name(module));
    if (module->lowered.kernel_count)
        error_write(&why, "the driver answered %s to the rewritten PTX", answer);
    give_up(module, why.message);
}

static bool conclude(struct loaded_module *module, struct plan plan, bool ok,
                     const struct error *error)
{
    if (!ok)
        log_trouble("a module in %s was loaded untouched, since it could not be rewritten: %s",
                    loaded_module_name(module), error->message);
    if (!ok || !module->replacement.size) {
        give_up(module, ok ? "" : error->message);
        return false;
    }
    module->lowered_arch = plan.arch;
    module->lowered_for_all = plan.for_all;
    return true;
}

bool lowering_prepare(const struct process_state *process, struct loaded_module *module,
                      const void *image)
{
    if (process->options->fallback == FALLBACK_OFF || !module->code.count)
        return false;
    const struct plan plan = plan_for(process, module, &module->code);
    struct error error;
    const bool ok = relocatable_inputs(image)
                        ? !plan.needed || lower_linked(process, module, image, plan, &error)
                        : !plan.arch || lower_module(process, module, plan, &error);
    return conclude(module, plan, ok, &error);
}

static void announce(const struct loaded_module *module, const struct fallback_kernel *lowered)
{
    struct text message = {0};
    text_printf(&message, "rewrote its PTX for sm_%d, lowering %u instruction%s%s",
                module->lowered_arch, lowered->lowered, lowered->lowered == 1 ? "" : "s",
                module->lowered_for_all ? "" : "; devices that can load the original keep it");
    fallback_say_cost(lowered, &message);
    log_event(&(struct event){.action = "fallback",
                              .symbol = lowered->symbol,
                              .object = module->object,
                              .message = text_string(&message)});
    text_close(&message);
}

/* The other inputs may call any function of this one, so all of it must be lowered, or none. */
bool lowering_prepare_link_input(const struct process_state *process, struct loaded_module *module)
{
    struct plan plan = plan_for(process, module, &module->code);
    const struct code_entry *source =
        plan.needed ? fallback_source(&module->code, plan.arch) : NULL;
    const struct gpu *gpu = &process->gpus[max64(process_current_device(process, NULL), 0)];
    if (!source || (!plan.for_all && loads(&module->code, &gpu->real)))
        return false;
    plan.newest = gpu->real.arch; /* a link is for the current device alone */
    struct fallback_request request = request_for(process, plan);
    plan.for_all = true;
    struct fallback *lowered = &module->lowered;
    struct error error;
    bool ok = lower_entry(source, &request, lowered, &error);
    if (ok && lowered->refused[0])
        ok = error_set(&error, "%s cannot be lowered for sm_%d", lowered->refused, plan.arch);
    if (source->header.size) {
        ok = ok && pack(&module->code, source, true, lowered, &module->replacement, &error);
    } else {
        module->replacement = lowered->ptx;
        lowered->ptx = (struct text){0};
    }
    return conclude(module, plan, ok, &error);
}

void lowering_announce_all(const struct loaded_module *module)
{
    for (size_t i = 0; i < module->lowered.kernel_count; i++)
        announce(module, &module->lowered.kernels[i]);
}

void lowering_announce(struct loaded_kernel *kernel)
{
    const struct fallback_kernel *lowered =
        fallback_kernel(&kernel->module->lowered, kernel->symbol);
    if (lowered && !atomic_exchange(&kernel->announced, true))
        announce(kernel->module, lowered);
}

CUresult lowering_answer_query(const struct call *call, CUresult status, int *value,
                               CUfunction_attribute attribute, const void *handle)
{
    struct handle_info info;
    if (attribute != CU_FUNC_ATTRIBUTE_PTX_VERSION || status != CUDA_SUCCESS || !call->watched ||
        !handles_find(handle, &info))
        return status;
    const struct fallback *lowered = &info.module->lowered;
    if (lowered->kernel_count && (info.module->lowered_for_all || *value == lowered->target.arch ||
                                  *value == info.module->lowered_arch))
        *value = lowered->source_arch;
    loaded_module_release(info.module);
    return status;
}
