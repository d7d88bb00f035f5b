#include "shim/preload/calls/allocation.h"

#include "shim/preload/calls/object_names.h"
#include "shim/preload/calls/pointers.h"
#include "shim/preload/calls/report.h"
#include "shim/preload/calls/thread.h"

uint64_t allocation_area(uint64_t width, uint64_t height)
{
    int64_t area;
    if ((int64_t)width < 0 || (int64_t)height < 0)
        return (int64_t)width < 0 ? width : height;
    return __builtin_mul_overflow(width, height, &area) ? INT64_MAX : (uint64_t)area;
}

static int32_t device_of(const struct world *world, const struct allocation_call *call)
{
    const CUdevice device =
        call->source == SOURCE_PHYSICAL ? call->device : world_current_device(world, call->stream);
    return device >= 0 && device < world->gpu_count ? device : DEVICE_UNSURE;
}

static void judge_request(void *about, size_t index, struct judged judged,
                          struct verdicts *verdicts)
{
    (void)index;
    const struct allocation_call *call = about;
    memory_judge_request(judged.device, call->kind, call->size, verdicts);
    if (judged.role != ROLE_SIMULATED || call->kind != MEMORY_DEVICE || verdicts->count)
        return;
    const uint64_t live = blocks_live(call->device);
    if (live + call->size > (uint64_t)judged.device->total_memory)
        memory_judge_failure(judged.device, call->kind, call->size, live, CUDA_ERROR_OUT_OF_MEMORY,
                             verdicts);
}

/* Finding the caller's library costs a walk of the loader's list, so only when it matters. */
static size_t judged_count(const struct world *world, const struct call *call)
{
    const size_t count = world_judged_count(world, false);
    return count > 1 && object_is_vendor(call_site(call)) ? 1 : count;
}

bool allocation_before(struct allocation_call *call)
{
    const struct world *world = call_enter(&call->call) ? world_get() : NULL;
    if (!world)
        return true;
    call_mark_handled();
    struct thread *thread = thread_get();
    if (thread)
        thread_count(thread, COUNT_ALLOCATIONS);
    journal_checked();
    call->world = world;
    call->device = device_of(world, call);
    if (call->device == DEVICE_UNSURE)
        return true;
    const struct subject subject = {.api = call_api(&call->call)};
    const int32_t refusal = report_early(world, &subject, call->device,
                                         judged_count(world, &call->call), judge_request, call);
    return !refusal || call_refuse(&call->call, refusal);
}

static void report_failure(struct allocation_call *call, CUresult status)
{
    const struct world *world = call->world;
    const int32_t device = call->device == DEVICE_UNSURE ? 0 : call->device;
    const struct judged judged = world_judged(world, device, JUDGED_RUNNING);
    struct verdicts verdicts;
    verdicts.count = 0;
    judge_request(call, JUDGED_RUNNING, judged, &verdicts);
    /* Libraries probe for handle types and register memory twice on purpose: no error, then. */
    if (!verdicts_status(&verdicts)) {
        memory_judge_failure(judged.device, call->kind, call->size, blocks_live(device),
                             (int32_t)status, &verdicts);
        if (status != CUDA_ERROR_OUT_OF_MEMORY) {
            struct verdict *verdict = &verdicts.items[verdicts.count - 1];
            verdict_say(verdict, "; the driver answered %s, so lack of memory is not the cause",
                        driver_error_name(&world->driver, (int32_t)status));
            verdict->fix[0] = '\0';
        }
    }
    const struct subject subject = {.api = call_api(&call->call)};
    report_refusal(world, &subject, judged, &verdicts, (int32_t)status);
}

static void locate_in_pool(const struct world *world, struct block *block)
{
    struct block found;
    if (!pointers_ask_driver(world, block->start, &found) || found.kind == MEMORY_PAGEABLE)
        return;
    block->kind = found.kind;
    if (found.kind == MEMORY_DEVICE && found.device >= 0 && found.device < world->gpu_count)
        block->device = found.device;
}

static void judge_peak(const struct world *world, const struct call *call, int32_t device)
{
    const struct subject subject = {.api = call_api(call), .too_late = true};
    for (size_t i = 1; i < world_judged_count(world, false); i++) {
        const struct judged judged = world_judged(world, device, i);
        struct verdicts verdicts;
        verdicts.count = 0;
        if (judged.role == ROLE_TARGET)
            memory_judge_peak(judged.device, blocks_live(device), &verdicts);
        report_verdicts(&subject, judged, &verdicts);
    }
}

static void track(const struct allocation_call *call, uint64_t start)
{
    const struct world *world = call->world;
    struct block block = {start, call->size, call->kind,
                          call->device == DEVICE_UNSURE ? 0 : call->device, NULL};
    if (call->source == SOURCE_CONTEXT)
        block.context = world_current_context(world);
    if (call->source == SOURCE_POOL || (call->source == SOURCE_STREAM && world->gpu_count > 1))
        locate_in_pool(world, &block);
    if (!(call->source == SOURCE_PHYSICAL ? blocks_add_physical(&block) : blocks_add(&block)))
        world_out_of_memory();
    if (block.kind == MEMORY_DEVICE)
        judge_peak(world, &call->call, block.device);
}

CUresult allocation_after(struct allocation_call *call, CUresult status, uint64_t start)
{
    if (call->world && call->size && status == CUDA_SUCCESS)
        track(call, start);
    else if (call->world && call->size)
        report_failure(call, status);
    return call_leave(&call->call, status);
}

void free_before(struct free_call *call, uint64_t address)
{
    call->taken = call_enter(&call->call) && blocks_take(address, &call->block);
}

CUresult free_after(struct free_call *call, CUresult status)
{
    if (call->taken && status != CUDA_SUCCESS)
        blocks_add(&call->block);
    return call_leave(&call->call, status);
}

static int32_t migration_device(const struct world *world, const struct migration_call *call)
{
    if (call->device >= 0)
        return call->device < world->gpu_count ? call->device : DEVICE_UNSURE;
    /* A prefetch to the host still needs the feature of the stream's device. */
    return call->is_prefetch ? world_current_device(world, NULL) : DEVICE_UNSURE;
}

static void judge_migration(void *about, size_t index, struct judged judged,
                            struct verdicts *verdicts)
{
    (void)about, (void)index;
    memory_judge_migration(judged.device, verdicts);
}

bool migration_before(struct migration_call *call)
{
    const struct world *world = call_enter(&call->call) ? world_get() : NULL;
    const int32_t device = world ? migration_device(world, call) : DEVICE_UNSURE;
    if (device == DEVICE_UNSURE)
        return true;
    const struct subject subject = {.api = call_api(&call->call)};
    const int32_t refusal = report_early(world, &subject, device, judged_count(world, &call->call),
                                         judge_migration, NULL);
    return !refusal || call_refuse(&call->call, refusal);
}

CUresult migration_after(struct migration_call *call, CUresult status)
{
    const struct world *world = call->call.watched && status != CUDA_SUCCESS ? world_get() : NULL;
    const int32_t device = world ? migration_device(world, call) : DEVICE_UNSURE;
    if (device != DEVICE_UNSURE) {
        const struct judged judged = world_judged(world, device, JUDGED_RUNNING);
        const struct subject subject = {.api = call_api(&call->call)};
        struct verdicts verdicts;
        verdicts.count = 0;
        memory_judge_migration(judged.device, &verdicts);
        /* A hint can fail harmlessly for other reasons, such as memory that is not managed. */
        if (verdicts_status(&verdicts))
            report_refusal(world, &subject, judged, &verdicts, (int32_t)status);
    }
    return call_leave(&call->call, status);
}
