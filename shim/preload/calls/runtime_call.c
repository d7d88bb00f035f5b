#include "shim/preload/calls/runtime_call.h"

#include <driver_types.h>

#include "policy/rules/launch_judge.h"
#include "shim/preload/calls/census.h"
#include "shim/preload/calls/object_names.h"
#include "shim/preload/calls/registrations.h"
#include "shim/preload/calls/startup.h"
#include "shim/preload/calls/thread.h"
#include "shim/preload/calls/unloadable.h"

static void report_launch(const struct world *world, const struct runtime_call *call,
                          struct memo *memo, int32_t status)
{
    const char *symbol = registrations_symbol(call);
    const char *object = object_name_at(call->kernel);
    if (!object && symbol)
        object = object_name_at(symbol);
    const struct subject subject = {call->api, symbol, object, call->launch, memo, true};
    if (symbol)
        census_note(symbol, object, false);
    if (unloadable_status(status)) {
        unloadable_report_again(world, &subject, status);
        return;
    }
    const int32_t gpu = (int32_t)max64(world_current_device(world, NULL), 0);
    const struct judged judged = world_judged(world, gpu, JUDGED_RUNNING);
    const struct kernel_facts facts = kernel_facts_unknown();
    struct verdicts verdicts;
    verdicts.count = 0;
    launch_judge(judged.device, &facts, call->launch, &verdicts);
    /* Without the kernel's attributes, only the shape can be judged; and only that is refused. */
    for (size_t i = 0; i < verdicts.count; i++) {
        if (!(rules[verdicts.items[i].rule].traits & TRAIT_SHAPE_ONLY))
            verdicts.items[i].status = 0;
    }
    report_refusal(world, &subject, judged, &verdicts, status);
}

static void refused_launch(const struct runtime_call *call, int32_t status)
{
    const struct world *world = world_get();
    struct thread *thread = world ? thread_get() : NULL;
    if (!thread)
        return;
    if (!call->launch->graph_node)
        thread_count(thread, COUNT_LAUNCHES);
    journal_checked();
    struct memo *memo = &thread->runtime_memo;
    const bool was_explained = call->explained || thread->lookup_explained;
    thread->lookup_explained = false;
    if (was_explained && unloadable_status(status))
        return;
    /* The kernel stands in for the epoch: the same one, launched the same way, fails the same. */
    const uint64_t kernel = (uintptr_t)call->kernel;
    if (memo_matches(memo, call->launch, kernel) && memo->status == status) {
        memo_repeat(memo, 0, memo->count);
        return;
    }
    memo_begin(memo, call->launch, kernel);
    memo->status = status;
    report_launch(world, call, memo, status);
}

void runtime_refused(const struct runtime_call *call, int32_t status)
{
    if (status == cudaErrorCudartUnloading || !live_usable())
        return;
    here.inside = true;
    if (status == cudaErrorInsufficientDriver)
        startup_report_runtime_failure(call->api, call->major);
    else if (status == cudaErrorInitializationError || status == cudaErrorNoDevice ||
             status == cudaErrorStubLibrary)
        startup_report_failure(call->api, status);
    else if (call->launch)
        refused_launch(call, status);
    else if (call->explained && thread_get())
        here.thread->lookup_explained = true;
    here.inside = false;
}
