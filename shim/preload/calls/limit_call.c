#include "shim/preload/calls/limit_call.h"

#include <stdlib.h>

#include "policy/rules/context_limit.h"
#include "shim/preload/calls/failures.h"
#include "shim/preload/calls/refusal.h"
#include "shim/preload/calls/start_record.h"

static void judge(void *about, size_t index, struct judged_device judged, struct verdicts *verdicts)
{
    (void)index;
    const struct limit_call *call = about;
    context_limit_judge(judged.device, (int32_t)call->limit, call->value, call->free_memory,
                        verdicts);
}

/* NULL if the call cannot be judged. */
static const struct process_state *find_device(const struct limit_call *call, int32_t *device)
{
    const struct process_state *process = call_process(&call->call);
    *device = process ? process_current_device(process, NULL) : DEVICE_UNKNOWN;
    return process && *device >= 0 && *device < process->gpu_count ? process : NULL;
}

enum answer limit_before(struct limit_call *call)
{
    int32_t device;
    const struct process_state *process = find_device(call, &device);
    call->free_memory = UNKNOWN;
    if (!process)
        return ANSWER_FORWARD;
    const struct subject subject = {.api = call_api(&call->call)};
    const size_t count = judged_device_count(process, false);
    return call_refuse_if(&call->call,
                          judging_before_call(process, &subject, device, count, judge, call));
}

CUresult limit_after(struct limit_call *call, CUresult status)
{
    int32_t device;
    const struct process_state *process = status ? find_device(call, &device) : NULL;
    struct verdicts *verdicts = process ? verdicts_new() : NULL;
    if (verdicts) {
        const struct judged_device judged = judged_device_at(process, device, JUDGED_RUNNING);
        judge(call, JUDGED_RUNNING, judged, verdicts);
        if (!verdicts->count && status == CUDA_ERROR_OUT_OF_MEMORY) {
            call->free_memory = failures_free_memory(process);
            judge(call, JUDGED_RUNNING, judged, verdicts);
        }
        if (verdicts->count)
            refusal_explain(process, &(struct subject){.api = call_api(&call->call)}, judged,
                            verdicts, (int32_t)status);
        free(verdicts);
    }
    return call_leave(&call->call, status);
}
