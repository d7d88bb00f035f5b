#include "shim/preload/calls/report.h"

#include <stdio.h>

#include "shim/preload/calls/lock.h"
#include "shim/preload/calls/startup.h"

static const char *effect_of(const struct subject *subject, enum device_role role,
                             const struct verdict *verdict, bool blocked)
{
    const struct launch *launch = subject->launch;
    if (role == ROLE_TARGET)
        return verdict->status ? "that device would refuse the call; this run is not affected"
                               : NULL;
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

int32_t report_verdict(const struct subject *subject, struct judged judged,
                       const struct verdict *verdict)
{
    const struct options *options = options_of_process();
    const bool would_block = options->on_violation == ON_VIOLATION_BLOCK && !subject->too_late &&
                             options->severity[verdict->rule] == SEVERITY_ERROR;
    struct finding finding = finding_of(verdict);
    finding.device = judged.device ? judged.device->name : NULL;
    finding.device_number = judged.number;
    finding.role = judged.role;
    finding.api = subject->api;
    finding.symbol = subject->symbol;
    finding.object = subject->object;
    finding.launch = subject->launch;
    finding.effect = effect_of(subject, judged.role, verdict, would_block);

    struct journal_entry *entry = journal_finding(&finding);
    memo_add(subject->memo, entry);
    const bool violation = entry && journal_is_violation(entry);
    if (violation && options->on_violation == ON_VIOLATION_ABORT)
        journal_abort();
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

static bool is_early(struct judged judged, const struct verdict *verdict,
                     const struct verdicts *running)
{
    if (!running)
        return true;
    if (judged.role == ROLE_RUNNING)
        return verdict->status == 0;
    if (judged.role == ROLE_SIMULATED && verdict->status)
        return true;
    return verdict->rule == RULE_UNCHECKED || !holds_same(running, verdict);
}

static int32_t report_some(const struct subject *subject, struct judged judged,
                           const struct verdicts *verdicts, const struct verdicts *running)
{
    int32_t refusal = 0;
    for (size_t i = 0; i < verdicts->count; i++) {
        if (!is_early(judged, &verdicts->items[i], running))
            continue;
        const int32_t status = report_verdict(subject, judged, &verdicts->items[i]);
        refusal = refusal ? refusal : status;
    }
    return refusal;
}

int32_t report_verdicts(const struct subject *subject, struct judged judged,
                        const struct verdicts *verdicts)
{
    return report_some(subject, judged, verdicts, NULL);
}

int32_t report_early(const struct world *world, const struct subject *subject, int32_t gpu,
                     size_t count, judging *judge, void *about)
{
    struct verdicts running, other;
    running.count = 0;
    int32_t refusal = 0;
    for (size_t i = 0; i < count; i++) {
        const struct judged judged = world_judged(world, gpu, i);
        struct verdicts *verdicts = i == JUDGED_RUNNING ? &running : &other;
        verdicts->count = 0;
        judge(about, i, judged, verdicts);
        const int32_t status = report_some(subject, judged, verdicts, &running);
        refusal = refusal ? refusal : status;
    }
    return refusal;
}

/* These come from a kernel that ran earlier, and every later call returns them. */
static bool is_sticky(int32_t status)
{
    return status == CUDA_ERROR_ILLEGAL_ADDRESS || status == CUDA_ERROR_LAUNCH_TIMEOUT ||
           status == CUDA_ERROR_ASSERT || status == CUDA_ERROR_ECC_UNCORRECTABLE ||
           (status >= CUDA_ERROR_HARDWARE_STACK_ERROR && status <= CUDA_ERROR_LAUNCH_FAILED);
}

static void report_unexplained(const struct world *world, struct subject subject,
                               struct judged judged, int32_t status)
{
    const char *words = NULL;
    if (world->driver.error_string((CUresult)status, &words) != CUDA_SUCCESS || !words)
        words = "no description";
    struct verdicts verdicts;
    verdicts.count = 0;
    struct verdict *verdict =
        verdicts_add(&verdicts, RULE_UNEXPLAINED_FAILURE, status, status, NO_NUMBER,
                     "the driver answered %s (%d: %s), and no rule says why",
                     driver_error_name(&world->driver, status), status, words);
    if (is_sticky(status)) {
        subject.symbol = NULL; /* it is innocent, and so is each one after it */
        verdict_fix(verdict, "this error comes from a kernel that ran earlier; run under "
                             "compute-sanitizer to find it");
    } else {
        verdict_fix(verdict, "check the call's stream, context and handles; with driver 575 or "
                             "later, CUDA_LOG_FILE=stderr may say more");
    }
    report_verdict(&subject, judged, verdict);
}

void report_refusal(const struct world *world, const struct subject *subject, struct judged judged,
                    const struct verdicts *verdicts, int32_t status)
{
    /* The driver has shut down, as it does before the last destructors run. */
    if (status == CUDA_ERROR_DEINITIALIZED)
        return;
    if (status == CUDA_ERROR_NOT_INITIALIZED && live_forks() > 0) {
        startup_report_failure(subject->api, status);
        return;
    }
    struct subject late = *subject;
    late.too_late = true;
    bool explained = false;
    for (size_t i = 0; verdicts && i < verdicts->count; i++) {
        if (verdicts->items[i].status) {
            report_verdict(&late, judged, &verdicts->items[i]);
            explained = true;
        }
    }
    if (!explained || is_sticky(status))
        report_unexplained(world, late, judged, status);
}

void report_unchecked(const char *api, const char *format, ...)
{
    struct verdict verdict = {.rule = RULE_UNCHECKED, .actual = NO_NUMBER, .limit = NO_NUMBER};
    va_list args;
    va_start(args, format);
    vsnprintf(verdict.message, sizeof verdict.message, format, args);
    va_end(args);
    const struct subject subject = {.api = api, .too_late = true};
    report_verdict(&subject, JUDGED_NOBODY, &verdict);
}
