#include "shim/preload/calls/allocation.h"

#include <stdlib.h>
#include <string.h>

#include "shim/preload/cache/thread_state.h"
#include "shim/preload/calls/failures.h"
#include "shim/preload/calls/graph_memory.h"
#include "shim/preload/calls/memory_use.h"
#include "shim/preload/calls/peak.h"
#include "shim/preload/calls/pointers.h"
#include "shim/preload/calls/pools.h"
#include "shim/preload/calls/refusal.h"
#include "shim/preload/calls/start_record.h"
#include "shim/preload/log/log.h"
#include "shim/preload/registry/object_names.h"
#include "shim/preload/registry/questions.h"
#include "shim/preload/results/copies.h"
#include "shim/preload/results/dry_run.h"
#include "shim/preload/results/pending.h"

uint64_t allocation_area(uint64_t width, uint64_t height)
{
    int64_t area;
    if ((int64_t)width < 0 || (int64_t)height < 0)
        return (int64_t)width < 0 ? width : height;
    return __builtin_mul_overflow(width, height, &area) ? INT64_MAX : (uint64_t)area;
}

static int32_t device_of(const struct process_state *process, const struct allocation_call *call)
{
    const CUdevice device = call->source == SOURCE_PHYSICAL
                                ? call->device
                                : process_current_device(process, call->stream);
    return device >= 0 && device < process->gpu_count ? device : DEVICE_UNKNOWN;
}

/* The request would fit on the simulated device, if it were empty. */
static bool overfills_simulated(const struct allocation_call *call)
{
    const uint64_t total = (uint64_t)call->process->gpus[call->device].simulated.total_memory;
    return call->process->simulating && call->kind == MEMORY_DEVICE && call->size <= total &&
           memory_map_live(call->device) + call->size > total;
}

static bool is_stream_ordered(const struct allocation_call *call)
{
    return call->source == SOURCE_STREAM || call->source == SOURCE_POOL;
}

static void judge_request(void *about, size_t index, struct judged_device judged,
                          struct verdicts *verdicts)
{
    (void)index;
    const struct allocation_call *call = about;
    if (is_stream_ordered(call))
        pool_judge(&call->call, judged, verdicts);
    if (verdicts->count)
        return;
    memory_judge_request(judged.device, call->kind, call->size, verdicts);
    if (judged.role == ROLE_TARGET && call->allocator.sizes_pool)
        adaptation_excuse_memory(verdicts);
    if (judged.role == ROLE_SIMULATED && overfills_simulated(call))
        memory_judge_failure(judged.device, call->kind, call->size, memory_map_live(call->device),
                             CUDA_ERROR_OUT_OF_MEMORY, verdicts);
}

/* A caching allocator frees its cache when it is refused. Only a second refusal is a finding. */
static bool is_first_try_that_overfills(const struct allocation_call *call)
{
    static THREAD_LOCAL uint64_t refused_size;
    if (!call->allocator.retries)
        return false;
    const bool is_refused = overfills_simulated(call) && refused_size != call->size;
    refused_size = is_refused ? call->size : 0;
    return is_refused;
}

/* Finding the caller's library costs a walk of the loader's list, so only when it matters. */
static size_t judged_count(const struct process_state *process, const struct call *call)
{
    const size_t count = judged_device_count(process, false);
    return count > 1 && object_is_vendor(call_site(call)) ? 1 : count;
}

static void note_refusal(const struct allocation_call *call, CUresult status)
{
    if (status == CUDA_ERROR_OUT_OF_MEMORY && call->kind == MEMORY_DEVICE &&
        call->device != DEVICE_UNKNOWN)
        memory_use_refused(call->process, call->device, call->size);
}

enum answer allocation_before(struct allocation_call *call)
{
    const struct process_state *process = call->process = call_process(&call->call);
    if (!process)
        return ANSWER_FORWARD;
    call_advance_runtime(&call->call, RUNTIME_JUDGED);
    struct thread_state *thread = thread_get();
    if (thread)
        thread_count(thread, COUNT_ALLOCATIONS);
    log_mark(TALLY_CHECKED);
    call->device = device_of(process, call);
    if (call->device == DEVICE_UNKNOWN)
        return ANSWER_FORWARD;
    const struct subject subject = {.api = call_api(&call->call)};
    if (judged_device_count(process, false) > 1)
        call->allocator = other_devices_allocator(process, call_site(&call->call), call->device,
                                                  call->kind == MEMORY_DEVICE ? call->size : 0);
    if (is_first_try_that_overfills(call))
        return call_refuse_if(&call->call, CUDA_ERROR_OUT_OF_MEMORY);
    const size_t count = judged_device_count(process, call->allocator.is_vendors);
    const int32_t refusal =
        judging_before_call(process, &subject, call->device, count, judge_request, call);
    note_refusal(call, (CUresult)refusal);
    if (refusal)
        failures_note_allocation(call->size, false);
    return call_refuse_if(&call->call, refusal);
}

static void explain_failure(struct allocation_call *call, CUresult status)
{
    if (status == CUDA_ERROR_OUT_OF_MEMORY)
        dry_run_out_of_memory();
    const struct process_state *process = call->process;
    const int32_t device = call->device == DEVICE_UNKNOWN ? 0 : call->device;
    const struct judged_device judged = judged_device_at(process, device, JUDGED_RUNNING);
    note_refusal(call, status);
    struct verdicts *verdicts = verdicts_new();
    if (!verdicts)
        return;
    judge_request(call, JUDGED_RUNNING, judged, verdicts);
    /* Libraries probe for handle types and register memory twice on purpose, so this only warns. */
    if (!verdicts_status(verdicts)) {
        memory_judge_failure(judged.device, call->kind, call->size, memory_map_live(device),
                             (int32_t)status, verdicts);
        if (status != CUDA_ERROR_OUT_OF_MEMORY) {
            struct verdict *verdict = &verdicts->items[verdicts->count - 1];
            verdict_say(verdict, "; the driver answered %s, so lack of memory is not the cause",
                        driver_error_name(&process->driver, (int32_t)status));
            verdict->fix[0] = '\0';
        }
    }
    const struct subject subject = {.api = call_api(&call->call)};
    refusal_explain(process, &subject, judged, verdicts, (int32_t)status);
    free(verdicts);
}

static void locate_in_pool(const struct process_state *process, struct memory_block *block)
{
    struct memory_block found;
    if (!pointers_ask_driver(process, block->start, &found) || found.kind == MEMORY_PAGEABLE)
        return;
    block->kind = found.kind;
    if (found.kind == MEMORY_DEVICE && found.device >= 0 && found.device < process->gpu_count)
        block->device = found.device;
}

static void track(const struct allocation_call *call, const void *result)
{
    uint64_t start;
    memcpy(&start, result, sizeof start);
    const struct process_state *process = call->process;
    struct memory_block block = {start, call->size, call->kind,
                                 .device = call->device == DEVICE_UNKNOWN ? 0 : call->device};
    block.in_graph = is_stream_ordered(call) && stream_is_capturing(&process->driver, call->stream);
    if (block.in_graph)
        graph_memory_note_use();
    if (call->source == SOURCE_CONTEXT)
        block.context = process_current_context(process);
    if (call->source == SOURCE_POOL || (call->source == SOURCE_STREAM && process->gpu_count > 1))
        locate_in_pool(process, &block);
    if (block.kind == MEMORY_DEVICE && !block.in_graph)
        block.site = memory_use_site(process, block.device, block.size);
    if (!(call->source == SOURCE_PHYSICAL ? memory_map_add_physical(&block)
                                          : memory_map_add(&block)))
        log_out_of_memory();
    if (block.kind == MEMORY_DEVICE)
        peak_judge(process, &call->call, block.device);
}

/* PyTorch and NCCL learn if a kind of shareable handle works by asking for memory with one. */
static bool is_probe(const struct allocation_call *call, CUresult status)
{
    return call->source == SOURCE_PHYSICAL &&
           (status == CUDA_ERROR_NOT_PERMITTED || status == CUDA_ERROR_NOT_SUPPORTED);
}

CUresult allocation_after(struct allocation_call *call, CUresult status, const void *start)
{
    if (!call->process || !call->size)
        return call_leave(&call->call, status);
    if (status == CUDA_SUCCESS || status == CUDA_ERROR_OUT_OF_MEMORY ||
        failure_kind_of((int32_t)status) == FAILURE_CAPTURE)
        failures_note_allocation(call->size, status == CUDA_SUCCESS);
    if (status == CUDA_SUCCESS)
        track(call, start);
    else if (is_probe(call, status))
        calls_in_progress.is_explained = true;
    else if (refusal_is_own_fault((int32_t)status))
        explain_failure(call, status);
    return call_leave(&call->call, status);
}

void free_before(struct free_call *call, uint64_t address)
{
    call->taken = call->call.watched && memory_map_take(address, &call->block);
    if (call->taken)
        pending_close_range(call->block.start, call->block.size);
}

CUresult free_after(struct free_call *call, CUresult status)
{
    if (call->taken && status != CUDA_SUCCESS)
        memory_map_add(&call->block);
    return call_leave(&call->call, status);
}

CUresult mapping_after(struct call *call, CUresult status, uint64_t address, uint64_t size,
                       uint64_t handle)
{
    if (call->watched && status == CUDA_SUCCESS && !memory_map_add_mapping(address, size, handle))
        log_out_of_memory();
    return call_leave(call, status);
}

static int32_t migration_device(const struct process_state *process,
                                const struct migration_call *call)
{
    if (call->device >= 0)
        return call->device < process->gpu_count ? call->device : DEVICE_UNKNOWN;
    /* A prefetch to the host still needs the feature of the stream's device. */
    return call->is_prefetch ? process_current_device(process, NULL) : DEVICE_UNKNOWN;
}

static void judge_migration(void *about, size_t index, struct judged_device judged,
                            struct verdicts *verdicts)
{
    (void)index;
    memory_judge_migration(judged.device, verdicts);
    if (judged.role == ROLE_TARGET && verdicts->count)
        adaptation_judge_feature(questions_of(object_name_at(call_site(about))), verdicts);
}

enum answer migration_before(struct migration_call *call)
{
    const struct process_state *process = call_process(&call->call);
    const int32_t device = process ? migration_device(process, call) : DEVICE_UNKNOWN;
    if (device == DEVICE_UNKNOWN)
        return ANSWER_FORWARD;
    const struct subject subject = {.api = call_api(&call->call)};
    const int32_t refusal =
        judging_before_call(process, &subject, device, judged_count(process, &call->call),
                            judge_migration, &call->call);
    return call_refuse_if(&call->call, refusal);
}

CUresult migration_after(struct migration_call *call, CUresult status)
{
    const struct process_state *process = status != CUDA_SUCCESS ? call_process(&call->call) : NULL;
    const int32_t device = process ? migration_device(process, call) : DEVICE_UNKNOWN;
    struct verdicts *verdicts = device != DEVICE_UNKNOWN ? verdicts_new() : NULL;
    if (verdicts) {
        const struct judged_device judged = judged_device_at(process, device, JUDGED_RUNNING);
        const struct subject subject = {.api = call_api(&call->call)};
        memory_judge_migration(judged.device, verdicts);
        /* A hint can fail harmlessly for other reasons, such as memory that is not managed. */
        if (verdicts_status(verdicts))
            refusal_explain(process, &subject, judged, verdicts, (int32_t)status);
        free(verdicts);
    }
    return call_leave(&call->call, status);
}
