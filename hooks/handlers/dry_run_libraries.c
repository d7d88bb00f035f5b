/* What the stand-ins of NVIDIA's libraries report in a dry run. They make their own verdicts. */
#include "shim/common/driver/standin.h"
#include "shim/preload/calls/judging.h"
#include "shim/preload/calls/other_devices.h"
#include "shim/preload/calls/start_record.h"
#include "shim/preload/log/log.h"

void cuvet_dry_run_verdicts(const char *api, const char *library, int32_t gpu,
                            const struct verdicts *verdicts)
{
    const struct call call = call_enter(api, NULL);
    const struct process_state *process = call_process(&call);
    if (process && gpu < process->gpu_count)
        judging_log_all(&(struct subject){.api = api, .object = library},
                        judged_device_at(process, gpu, JUDGED_RUNNING), verdicts);
    call_leave(&call, CUDA_SUCCESS);
}

void cuvet_dry_run_type(const char *api, const char *library, const char *name, int32_t family)
{
    const struct call call = call_enter(api, NULL);
    const struct process_state *process = call_process(&call);
    if (process)
        other_devices_judge_type(process, &(struct subject){.api = api, .object = library}, name,
                                 (enum type_family)family);
    call_leave(&call, CUDA_SUCCESS);
}

void cuvet_dry_run_unjudged(const char *sentence, const char *replaced)
{
    const struct call call = call_enter("a library's call", NULL);
    if (call_process(&call)) /* which starts the log */
        log_unchecked_instead(sentence, replaced);
    call_leave(&call, CUDA_SUCCESS);
}
