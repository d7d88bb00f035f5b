#include "shim/preload/calls/textures.h"

#include <stdlib.h>
#include <string.h>

#include "policy/rules/texture.h"
#include "shim/preload/cache/thread_state.h"
#include "shim/preload/calls/peak.h"
#include "shim/preload/calls/refusal.h"
#include "shim/preload/calls/start_record.h"
#include "shim/preload/log/log.h"

/* A sparse array, or one that is mapped later, gets its memory from cuMemCreate. */
static uint64_t array_size(const struct texture_call *call)
{
    return call->array->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)
               ? 0
               : texture_array_size(call->array, call->levels);
}

static void judge(void *about, size_t index, struct judged_device judged, struct verdicts *verdicts)
{
    const struct texture_call *call = about;
    if (call->resource)
        texture_judge_resource(judged.device, call->resource,
                               index == JUDGED_RUNNING ? call->linear_limit : UNKNOWN, verdicts);
    else
        texture_judge_array(judged.device, call->array, call->mipmapped, verdicts);
    if (call->array && !verdicts_status(verdicts))
        memory_judge_request(judged.device, MEMORY_DEVICE, array_size(call), verdicts);
}

/* NULL if the call cannot be judged. */
static const struct process_state *find_device(const struct texture_call *call, int32_t *device)
{
    const struct process_state *process =
        call->array || call->resource ? call_process(&call->call) : NULL;
    *device = process ? process_current_device(process, NULL) : DEVICE_UNKNOWN;
    return process && *device >= 0 && *device < process->gpu_count ? process : NULL;
}

enum answer texture_before(struct texture_call *call)
{
    int32_t device;
    const struct process_state *process = find_device(call, &device);
    call->linear_limit = UNKNOWN;
    if (!process)
        return ANSWER_FORWARD;
    struct thread_state *thread = call->array ? thread_get() : NULL;
    if (thread) {
        thread_count(thread, COUNT_ALLOCATIONS);
        log_mark(TALLY_CHECKED);
    }
    const struct subject subject = {.api = call_api(&call->call)};
    const size_t count = judged_device_count(process, false);
    return call_refuse_if(&call->call,
                          judging_before_call(process, &subject, device, count, judge, call));
}

static int64_t ask_linear_limit(const struct process_state *process, int32_t device,
                                const CUDA_RESOURCE_DESC *resource)
{
    size_t width;
    return resource && resource->resType == CU_RESOURCE_TYPE_LINEAR &&
                   !process->driver.dry_run_device &&
                   process->driver.linear_width(&width, resource->res.linear.format,
                                                resource->res.linear.numChannels,
                                                device) == CUDA_SUCCESS
               ? (int64_t)width
               : UNKNOWN;
}

CUresult array_after(struct texture_call *call, CUresult status, const void *handle)
{
    int32_t device;
    const struct process_state *process = status ? NULL : find_device(call, &device);
    if (process) {
        struct memory_block block = {.size = array_size(call),
                                     .device = device,
                                     .context = process_current_context(process)};
        memcpy(&block.start, handle, sizeof block.start);
        peak_add_object(process, &call->call, block);
    }
    return texture_after(call, status);
}

CUresult texture_after(struct texture_call *call, CUresult status)
{
    int32_t device;
    const struct process_state *process = status ? find_device(call, &device) : NULL;
    struct verdicts *verdicts = process ? verdicts_new() : NULL;
    if (verdicts) {
        const struct judged_device judged = judged_device_at(process, device, JUDGED_RUNNING);
        const struct subject subject = {.api = call_api(&call->call)};
        call->linear_limit = ask_linear_limit(process, device, call->resource);
        judge(call, JUDGED_RUNNING, judged, verdicts);
        if (call->array && status == CUDA_ERROR_OUT_OF_MEMORY && !verdicts_status(verdicts))
            memory_judge_failure(judged.device, MEMORY_DEVICE, array_size(call),
                                 memory_map_live(device), (int32_t)status, verdicts);
        /* A format or a flag that is not valid fails on every device, and has no rule. */
        if (verdicts_status(verdicts))
            refusal_explain(process, &subject, judged, verdicts, (int32_t)status);
        free(verdicts);
    }
    return call_leave(&call->call, status);
}
