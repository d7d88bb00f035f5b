#include "shim/preload/calls/unloadable.h"

#include "policy/device/image_choice.h"
#include "shim/preload/calls/census.h"
#include "shim/preload/calls/lock.h"
#include "shim/preload/calls/registrations.h"
#include "shim/preload/calls/review.h"

/* Why the last module of each object failed. There are few objects, and fewer that fail. */
struct failure {
    const char *object;
    struct judged judged;
    struct verdict verdict;
    struct failure *next;
};

static struct failure *failures;

static void remember(const char *object, struct judged judged, const struct verdict *verdict)
{
    live_lock();
    struct failure *failure = failures;
    while (failure && failure->object != object)
        failure = failure->next;
    if (!failure && (failure = malloc(sizeof *failure))) {
        failure->next = failures;
        failures = failure;
    }
    if (failure)
        *failure = (struct failure){object, judged, *verdict, failure->next};
    live_unlock();
}

/* A CUDA 12 runtime loads the module before it names the kernel. */
static const char *guess_symbol(struct loaded_module *module, int32_t arch)
{
    const char *symbol = here.outer ? registrations_symbol(here.outer) : NULL;
    if (symbol)
        return symbol;
    const struct code_image *image =
        loaded_module_image(module, loaded_module_any_entry(module, arch));
    return image && image->kernel_count == 1 ? image->kernels[0].symbol : NULL;
}

static void judge(struct loaded_module *module, const struct device *device, const char *symbol,
                  struct verdicts *verdicts)
{
    verdicts->count = 0;
    const struct fallback_kernel *lowered =
        symbol && module->lowered.kernel_count ? fallback_kernel(&module->lowered, symbol) : NULL;
    if (lowered && lowered->refused[0])
        fallback_judge_refusal(lowered->refused, device->arch, verdicts);
    else if (module->code.count)
        review_missing(module, device, symbol, verdicts);
}

static struct subject subject_of(const struct call *call, const struct loaded_module *module,
                                 const char *symbol)
{
    const struct launch *launch = here.outer ? here.outer->launch : NULL;
    if (here.outer)
        here.outer->explained = true;
    if (symbol)
        census_note(symbol, module->object, false);
    return (struct subject){.api = call_api(call),
                            .symbol = symbol,
                            .object = module->object,
                            .launch = launch,
                            .too_late = true};
}

void unloadable_report(const struct world *world, const struct call *call,
                       struct loaded_module *module, const char *symbol, int32_t status)
{
    /* NCCL, for one, asks for each of its kernels to learn which of them this device has. */
    if (module->vendor)
        return;
    const int32_t gpu = (int32_t)max64(world_current_device(world, NULL), 0);
    /* Under --simulate a module is lowered, and its kernels refused, for that device. */
    const struct judged judged = world_judged(
        world, gpu,
        world->simulating && module->lowered_for_all ? JUDGED_SIMULATED : JUDGED_RUNNING);
    if (!symbol)
        symbol = guess_symbol(module, judged.device->arch);
    struct verdicts verdicts;
    judge(module, judged.device, symbol, &verdicts);
    const struct subject subject = subject_of(call, module, symbol);
    if (!verdicts_status(&verdicts)) {
        /* Compilers try PTX that may not assemble; that is their error to give. */
        if (status != CUDA_ERROR_INVALID_PTX || !module->compiled_at_run_time)
            report_refusal(world, &subject, judged, NULL, status);
        return;
    }
    remember(module->object, judged, &verdicts.items[0]);
    report_verdicts(&subject, judged, &verdicts);
}

int32_t unloadable_simulate(const struct world *world, const struct call *call,
                            struct loaded_module *module, const char *symbol)
{
    if (!world->simulating || !world->options->simulate_arch || module->vendor ||
        !module->code.count || module->replacement.size)
        return 0;
    const int32_t gpu = (int32_t)max64(world_current_device(world, NULL), 0);
    const struct judged judged = world_judged(world, gpu, JUDGED_SIMULATED);
    if (image_choose(&module->code, judged.device).outcome <= CHOICE_PTX)
        return 0;
    struct verdicts verdicts;
    judge(module, judged.device, symbol, &verdicts);
    const struct subject subject = subject_of(call, module, symbol);
    remember(module->object, judged, &verdicts.items[0]);
    return report_verdicts(&subject, judged, &verdicts);
}

void unloadable_report_again(const struct world *world, const struct subject *subject,
                             int32_t status)
{
    struct failure found = {0};
    live_lock();
    for (const struct failure *failure = failures; failure; failure = failure->next) {
        if (failure->object == subject->object)
            found = *failure;
    }
    live_unlock();
    if (found.judged.device)
        report_verdict(subject, found.judged, &found.verdict);
    else
        report_refusal(world, subject, JUDGED_NOBODY, NULL, status);
}
