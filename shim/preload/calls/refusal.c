#include "shim/preload/calls/refusal.h"

#include <stdlib.h>

#include "shim/preload/base/locks.h"
#include "shim/preload/calls/init_failure.h"

/* These come from a kernel that ran earlier, and every later call returns them. */
static bool is_sticky(int32_t status)
{
    return status == CUDA_ERROR_ILLEGAL_ADDRESS || status == CUDA_ERROR_LAUNCH_TIMEOUT ||
           status == CUDA_ERROR_ASSERT || status == CUDA_ERROR_ECC_UNCORRECTABLE ||
           (status >= CUDA_ERROR_HARDWARE_STACK_ERROR && status <= CUDA_ERROR_LAUNCH_FAILED);
}

static void log_unexplained(const struct process_state *process, struct subject subject,
                            struct judged_device judged, int32_t status)
{
    struct verdicts *verdicts = verdicts_new();
    if (!verdicts)
        return;
    const char *words = NULL;
    if (process->driver.error_string((CUresult)status, &words) != CUDA_SUCCESS || !words)
        words = "no description";
    struct verdict *verdict =
        verdicts_add(verdicts, RULE_UNEXPLAINED_FAILURE, status, status, NO_NUMBER,
                     "the driver answered %s (%d: %s), and no rule says why",
                     driver_error_name(&process->driver, status), status, words);
    if (is_sticky(status)) {
        subject.symbol = NULL; /* this call's kernel never started, so it is not the cause */
        verdict_fix(verdict, "this error comes from a kernel that ran earlier; run under "
                             "compute-sanitizer to find it");
    } else {
        verdict_fix(verdict, "check the call's stream, context and handles; with driver 575 or "
                             "later, CUDA_LOG_FILE=stderr may say more");
    }
    judging_log(&subject, judged, verdict);
    free(verdicts);
}

void refusal_explain(const struct process_state *process, const struct subject *subject,
                     struct judged_device judged, const struct verdicts *verdicts, int32_t status)
{
    /* The driver has shut down, as it does before the last destructors run. */
    if (status == CUDA_ERROR_DEINITIALIZED)
        return;
    if (status == CUDA_ERROR_NOT_INITIALIZED && is_forked_child()) {
        init_failure_log(subject->api, status);
        return;
    }
    struct subject late = *subject;
    late.too_late = true;
    bool explained = false;
    for (size_t i = 0; verdicts && i < verdicts->count; i++) {
        if (verdicts->items[i].status) {
            judging_log(&late, judged, &verdicts->items[i]);
            explained = true;
        }
    }
    if (!explained || is_sticky(status))
        log_unexplained(process, late, judged, status);
}
