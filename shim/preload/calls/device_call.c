#include "shim/preload/calls/device_call.h"

#include <stdlib.h>

#include "policy/base/vendor.h"
#include "shim/common/system/objects.h"
#include "shim/preload/calls/refusal.h"
#include "shim/preload/calls/start_record.h"

static bool can_judge(struct device_call *call)
{
    const struct process_state *process = call->process = call_process(&call->call);
    if (process && call->device == DEVICE_UNKNOWN)
        call->device = process_current_device(process, NULL);
    if (!process || call->device < 0 || call->device >= process->gpu_count)
        return false;
    struct loaded_object caller = {.name = ""};
    object_at((uintptr_t)call_site(&call->call), &caller);
    return !vendor_library(caller.name) || vendor_runtime_or_driver(caller.name);
}

enum answer device_call_before(struct device_call *call)
{
    if (!can_judge(call))
        return ANSWER_FORWARD;
    const struct subject subject = {.api = call_api(&call->call)};
    const size_t count = judged_device_count(call->process, false);
    return call_refuse_if(&call->call, judging_before_call(call->process, &subject, call->device,
                                                           count, call->judge, call));
}

CUresult device_call_after(struct device_call *call, CUresult status)
{
    call->status = status;
    struct verdicts *verdicts = status != CUDA_SUCCESS && can_judge(call) ? verdicts_new() : NULL;
    if (verdicts) {
        const struct subject subject = {.api = call_api(&call->call)};
        const struct judged_device judged =
            judged_device_at(call->process, call->device, JUDGED_RUNNING);
        call->judge(call, JUDGED_RUNNING, judged, verdicts);
        if (verdicts_status(verdicts) == (int32_t)status)
            refusal_explain(call->process, &subject, judged, verdicts, (int32_t)status);
        free(verdicts);
    }
    return call_leave(&call->call, status);
}
