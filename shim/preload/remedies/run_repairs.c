#include "shim/preload/remedies/run_repairs.h"

#include <stdio.h>

#include "policy/rules/launch_judge.h"
#include "shim/preload/log/log.h"

static const struct {
    enum rule_id rule;
    repair_function *function;
    enum repair_kind kind;
} repairs[REPAIR_COUNT] = {
#define REPAIR(constant, function, kind) {RULE_##constant, function, kind},
#include "policy/rules/repairs.def"
#undef REPAIR
};

/* Once for each kernel, and again only for a larger value, so that repeats do not flood the log. */
static void log_repair(enum repair_id id, const struct repair *repair)
{
    struct loaded_kernel *kernel = repair->kernel->info.kernel;
    const int64_t value = max64(repair->verdict->actual, 0);
    if (atomic_load(&kernel->repair_logged[id]) >= value)
        return;
    atomic_store(&kernel->repair_logged[id], value);
    char message[sizeof repair->message + 48];
    snprintf(message, sizeof message, "%s [%s]", repair->message, rules[repairs[id].rule].id);
    log_event(&(struct event){.action = "repair",
                              .symbol = kernel->symbol,
                              .object = kernel->module->object,
                              .message = message});
}

/* True if the launch has been replaced. */
static bool try_repair(struct repair *repair)
{
    for (enum repair_id id = 0; id < REPAIR_COUNT; id++) {
        const bool replaces = repairs[id].kind == REPLACES_LAUNCH;
        if (repairs[id].rule == repair->verdict->rule &&
            !(replaces && repair->request->launch.graph_node) && repairs[id].function(repair)) {
            log_repair(id, repair);
            return replaces;
        }
    }
    return false;
}

bool run_repairs(const struct process_state *process, const struct kernel_state *kernel,
                 const struct launch_request *request, struct changed_launches *changed)
{
    struct verdicts *verdicts = verdicts_new();
    if (!verdicts)
        return false;
    launch_judge(&process->gpus[kernel->device].real, &kernel->code[JUDGED_RUNNING].facts,
                 &request->launch, verdicts);
    /* The verdicts are all about the original launch, so each is tried until one replaces it. */
    bool replaced = false;
    for (size_t i = 0; i < verdicts->count && !replaced; i++) {
        struct repair repair = {.process = process,
                                .kernel = kernel,
                                .request = request,
                                .verdict = &verdicts->items[i]};
        replaced = process->options->repair[repair.verdict->rule] && try_repair(&repair);
        *changed = repair.changed;
    }
    free(verdicts);
    return replaced;
}
