#include "shim/preload/calls/judging.h"

#include <stdio.h>
#include <stdlib.h>

#include "shim/preload/base/call.h"
#include "shim/preload/calls/likely_causes.h"
#include "shim/preload/log/folding.h"
#include "shim/preload/log/log.h"
#include "shim/preload/results/dry_run.h"

static const char *effect_of(const struct subject *subject, enum device_role role,
                             const struct verdict *verdict, bool blocked)
{
    const struct launch *launch = subject->launch;
    if (role == ROLE_TARGET)
        return verdict->status ? "that device would refuse the call; this run is not affected"
                               : NULL;
    if (role == ROLE_SIMULATED && verdict->status && launch && subject->too_late)
        return "that device would refuse the launch; it ran here, as its PTX was not yet compiled";
    if (verdict->rule == RULE_KERNEL_FAULT)
        return "the context is lost: this call and all later ones fail, through no fault of theirs";
    if (verdict->rule == RULE_CAPTURE_INVALID)
        return "the call failed, and the capture gives no graph";
    if (verdict->status && !launch)
        return "the call failed";
    if (verdict->status)
        return launch->graph_node ? "the graph node was refused and the kernel did not run"
                                  : "the launch was refused and the kernel did not run";
    if (blocked)
        return "cuvet blocked the call";
    if (verdict->rule == RULE_SHARED_MEMORY_TRUNCATED)
        return "the driver is asked for the smaller size, and reports no error of its own for it";
    if (launch && launch->graph_node && rules[verdict->rule].traits & TRAIT_LATE_IN_GRAPH)
        return "the node was accepted, but its graph cannot run";
    return NULL;
}

/* A copy to free(), whose fix speaks of the user's targets; or NULL if the verdict's own will do.
 */
static struct verdict *reword_for_targets(const struct verdict *verdict,
                                          const struct device_list *targets)
{
    struct verdict *copy =
        verdict->rule == RULE_SHARED_MEMORY_LIMIT && targets->count ? malloc(sizeof *copy) : NULL;
    if (copy) {
        *copy = *verdict;
        launch_offer_targets(copy, targets->items, targets->count);
    }
    return copy;
}

static _Atomic bool saw_late_node;

bool judging_saw_late_node(void)
{
    return saw_late_node;
}

/* Notes what the verdict explains, so that the failures that follow from it get no finding. */
static void note_consequences(const struct subject *subject, enum device_role role,
                              const struct verdict *verdict)
{
    if (verdict->status)
        calls_in_progress.is_explained = true;
    if (verdict->status || role != ROLE_RUNNING)
        return;
    if (subject->launch && subject->launch->graph_node &&
        rules[verdict->rule].traits & TRAIT_LATE_IN_GRAPH)
        saw_late_node = true;
    if (subject->symbol)
        likely_causes_note(subject->symbol, verdict);
}

int32_t judging_log(const struct subject *subject, struct judged_device judged,
                    const struct verdict *verdict)
{
    const struct options *options = options_of_process();
    const bool would_block = options->on_violation == ON_VIOLATION_BLOCK && !subject->too_late &&
                             options->severity[verdict->rule] == SEVERITY_ERROR;
    struct verdict *reworded = reword_for_targets(verdict, &options->targets);
    struct finding finding = finding_of(reworded ? reworded : verdict);
    finding.device = judged.device ? judged.device->name : NULL;
    finding.device_number = judged.number;
    finding.role = judged.role;
    finding.api = subject->api;
    finding.symbol = subject->symbol;
    finding.object = subject->object;
    finding.source = subject->source;
    finding.launch = subject->launch;
    finding.driver_log = subject->driver_log;
    finding.suspects = subject->suspects;
    finding.stack = subject->stack;
    finding.stack_depth = subject->stack_depth;
    finding.effect = effect_of(subject, judged.role, verdict, would_block);
    dry_run_excuse(&finding);
    if (judged.role != ROLE_TARGET)
        note_consequences(subject, judged.role, verdict);

    struct logged_finding *logged = log_finding(&finding);
    free(reworded);
    last_launch_add(subject->last, logged);
    const bool violation = log_is_violation(logged);
    if (violation && options->on_violation == ON_VIOLATION_ABORT)
        log_abort();
    if (judged.role == ROLE_SIMULATED && verdict->status)
        return verdict->status;
    if (violation && would_block)
        return verdict->status ? verdict->status : CUDA_ERROR_INVALID_VALUE;
    return 0;
}

static bool holds_same(const struct verdicts *verdicts, const struct verdict *verdict)
{
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct verdict *other = &verdicts->items[i];
        if (other->rule == verdict->rule && other->limit == verdict->limit)
            return true;
    }
    return false;
}

/* `running` holds the running device's verdicts on the same call. */
static bool is_due_before_call(struct judged_device judged, const struct verdict *verdict,
                               const struct verdicts *running)
{
    if (judged.role == ROLE_RUNNING)
        return verdict->status == 0;
    if (judged.role == ROLE_SIMULATED && verdict->status)
        return true;
    /* That a call may adapt to another device is of no use if it fails on this one. */
    if (verdict->rule == RULE_UNCHECKED)
        return !verdicts_status(running);
    return !holds_same(running, verdict);
}

/* All of them, if `running` is NULL. */
static int32_t log_due(const struct subject *subject, struct judged_device judged,
                       const struct verdicts *verdicts, const struct verdicts *running)
{
    int32_t refusal = 0;
    for (size_t i = 0; i < verdicts->count; i++) {
        if (running && !is_due_before_call(judged, &verdicts->items[i], running))
            continue;
        const int32_t status = judging_log(subject, judged, &verdicts->items[i]);
        refusal = refusal ? refusal : status;
    }
    return refusal;
}

int32_t judging_log_all(const struct subject *subject, struct judged_device judged,
                        const struct verdicts *verdicts)
{
    return log_due(subject, judged, verdicts, NULL);
}

int32_t judging_before_call(const struct process_state *process, const struct subject *subject,
                            int32_t gpu, size_t count, judge_function *judge, void *about)
{
    struct verdicts *running = verdicts_new();
    struct verdicts *other = count > 1 ? verdicts_new() : NULL;
    const bool has_lists = running && (other || count <= 1);
    if (!has_lists && subject->last)
        subject->last->valid = subject->last->clean = false;
    int32_t refusal = 0;
    folding_begin();
    for (size_t i = 0; has_lists && i < count; i++) {
        const struct judged_device judged = judged_device_at(process, gpu, i);
        struct verdicts *verdicts = i == JUDGED_RUNNING ? running : other;
        verdicts->count = 0;
        judge(about, i, judged, verdicts);
        const int32_t status = log_due(subject, judged, verdicts, running);
        refusal = refusal ? refusal : status;
    }
    folding_end();
    free(other);
    free(running);
    return refusal;
}

void judging_log_unchecked(const char *api, const char *format, ...)
{
    struct verdict verdict = {.rule = RULE_UNCHECKED, .actual = NO_NUMBER, .limit = NO_NUMBER};
    va_list args;
    va_start(args, format);
    vsnprintf(verdict.message, sizeof verdict.message, format, args);
    va_end(args);
    const struct subject subject = {.api = api, .too_late = true};
    judging_log(&subject, NO_JUDGED_DEVICE, &verdict);
}
