#include "shim/preload/calls/unloadable.h"

#include "policy/device/image_choice.h"
#include "policy/rules/code.h"
#include "policy/rules/versions.h"
#include "shim/preload/base/locks.h"
#include "shim/preload/calls/refusal.h"
#include "shim/preload/log/log.h"
#include "shim/preload/registry/kernel_history.h"
#include "shim/preload/registry/registrations.h"
#include "shim/preload/remedies/simulate.h"

/* Why the last module of each object failed. There are few objects, and fewer that fail. */
struct module_failure {
    const char *object;
    struct judged_device judged;
    struct verdict verdict;
    bool names_kernel; /* if not, its finding stands for each kernel */
    struct module_failure *next;
};

static struct module_failure *failures;
static _Atomic bool linker_makes_code;

bool unloadable_status(int32_t status)
{
    /* From a current driver this means bytes that are damaged, and that are better left unread. */
    if (status == CUDA_ERROR_INVALID_IMAGE) {
        const struct process_state *process = process_get();
        return process && version_driver_is_old(&process->gpus->real);
    }
    return status == CUDA_ERROR_NO_BINARY_FOR_GPU || status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
           status == CUDA_ERROR_INVALID_PTX;
}

static void remember(const struct subject *subject, struct judged_device judged,
                     const struct verdict *verdict)
{
    const char *object = subject->object;
    registry_lock();
    struct module_failure *failure = failures;
    while (failure && failure->object != object)
        failure = failure->next;
    if (!failure && (failure = malloc(sizeof *failure))) {
        failure->next = failures;
        failures = failure;
    }
    if (failure)
        *failure = (struct module_failure){object, judged, *verdict, subject->symbol != NULL,
                                           failure->next};
    registry_unlock();
}

/* A CUDA 12 runtime loads the module before it names the kernel. */
static const char *guess_symbol(const struct call *call, struct loaded_module *module, int32_t arch)
{
    const char *symbol = call->runtime ? registrations_symbol(call->runtime) : NULL;
    if (symbol)
        return symbol;
    const struct code_image *image =
        loaded_module_image(module, loaded_module_any_entry(module, arch));
    return image && image->kernel_count == 1 ? image->kernels[0].symbol : NULL;
}

/* NULL if memory ran out. The caller frees the list. */
static struct verdicts *judge(struct loaded_module *module, const struct device *device,
                              const char *symbol)
{
    struct verdicts *verdicts = verdicts_new();
    const struct kernel_case about = loaded_module_case(module, device, symbol, KERNEL_REFUSED);
    const struct kernel_code code = kernel_find(&about);
    if (verdicts)
        kernel_judge(&about, &code, verdicts);
    if (verdicts && verdicts->count && module->lowered.failure.message[0]) {
        verdict_say(&verdicts->items[0], "; --fallback gave up: %s",
                    module->lowered.failure.message);
        code_withdraw_fallback(&verdicts->items[0]);
    }
    return verdicts;
}

/* Notes that the kernel did not run, and that the runtime's own error needs no second finding. */
static struct subject note_failure(const struct call *call, const struct loaded_module *module,
                                   const char *symbol)
{
    call_advance_runtime(call, RUNTIME_LOAD_EXPLAINED);
    if (symbol)
        kernel_history_note(symbol, module->object, false);
    return (struct subject){.api = call_api(call),
                            .symbol = symbol,
                            .object = module->object,
                            .launch = call->runtime ? call->runtime->launch : NULL,
                            .too_late = true};
}

void unloadable_explain(const struct process_state *process, const struct call *call,
                        struct loaded_module *module, const char *symbol, int32_t status)
{
    calls_in_progress.is_explained = true;
    /* NCCL, for one, asks for each of its kernels to learn which of them this device has. */
    if (module->vendor)
        return;
    const int32_t gpu = (int32_t)max64(process_current_device(process, NULL), 0);
    /* Under --simulate a module is lowered, and its kernels refused, for that device. */
    const struct judged_device judged = judged_device_at(
        process, gpu,
        process->simulating && module->lowered_for_all ? JUDGED_SIMULATED : JUDGED_RUNNING);
    if (!symbol)
        symbol = guess_symbol(call, module, judged.device->arch);
    struct verdicts *verdicts = judge(module, judged.device, symbol);
    const struct subject subject = note_failure(call, module, symbol);
    module->failure_is_logged = true;
    if (module->failed_without_kernel) {
        /* The finding on the whole module stands for each of its kernels. */
    } else if (verdicts && verdicts_status(verdicts)) {
        remember(&subject, judged, &verdicts->items[0]);
        judging_log_all(&subject, judged, verdicts);
    } else if (status != CUDA_ERROR_INVALID_IMAGE &&
               (status != CUDA_ERROR_INVALID_PTX || !module->compiled_at_run_time)) {
        /* A run-time compiler may try PTX that does not assemble, and reports that itself. */
        refusal_explain(process, &subject, judged, NULL, status);
    }
    if (!symbol)
        module->failed_without_kernel = true;
    free(verdicts);
}

void unloadable_explain_use(const struct process_state *process, const struct call *call,
                            struct loaded_module *module, int32_t status)
{
    calls_in_progress.is_explained = true;
    if (module->failure_is_logged)
        return;
    unloadable_explain(process, call, module, NULL, status);
    module->failed_without_kernel = true;
}

void unloadable_note_link(void)
{
    linker_makes_code = true;
}

int32_t unloadable_simulate(const struct process_state *process, const struct call *call,
                            struct loaded_module *module, const char *symbol)
{
    if (!process->simulating || !process->options->simulate_arch || module->vendor ||
        !module->code.count || module->replacement.size || simulate_shows_real_architecture(call))
        return 0;
    const int32_t gpu = (int32_t)max64(process_current_device(process, NULL), 0);
    const struct judged_device judged = judged_device_at(process, gpu, JUDGED_SIMULATED);
    if (image_choose(&module->code, judged.device).outcome <= CHOICE_PTX)
        return 0;
    if (linker_makes_code && module->compiled_at_run_time &&
        image_choose(&module->code, &process->gpus[gpu].real).outcome == CHOICE_CUBIN) {
        log_unchecked("whether the simulated device could load machine code that was made at run "
                      "time; the JIT linker makes that for the real GPU");
        return 0;
    }
    struct verdicts *verdicts = judge(module, judged.device, symbol);
    if (!verdicts)
        return 0;
    const struct subject subject = note_failure(call, module, symbol);
    remember(&subject, judged, &verdicts->items[0]);
    const int32_t refusal = judging_log_all(&subject, judged, verdicts);
    free(verdicts);
    return refusal;
}

void unloadable_explain_again(const struct process_state *process, const struct subject *subject,
                              int32_t status)
{
    struct module_failure found = {0};
    registry_lock();
    for (const struct module_failure *failure = failures; failure; failure = failure->next) {
        if (failure->object == subject->object)
            found = *failure;
    }
    registry_unlock();
    if (!found.judged.device)
        refusal_explain(process, subject, NO_JUDGED_DEVICE, NULL, status);
    else if (found.names_kernel)
        judging_log(subject, found.judged, &found.verdict);
}
