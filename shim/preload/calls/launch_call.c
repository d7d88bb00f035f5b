#include "shim/preload/calls/launch_call.h"

#include "policy/rules/advice.h"
#include "policy/rules/launch_judge.h"
#include "shim/preload/calls/attributes.h"
#include "shim/preload/calls/census.h"
#include "shim/preload/calls/pointers.h"
#include "shim/preload/calls/review.h"

static struct subject subject_of(const struct launch_call *call, struct sight *sight)
{
    return (struct subject){.api = call_api(&call->call),
                            .symbol = sight ? sight->meaning.kernel->symbol : NULL,
                            .object = sight ? sight->meaning.module->object : NULL,
                            .launch = &call->launch,
                            .memo = sight ? &sight->memo : NULL};
}

static struct sight *find_sight(const struct world *world, struct thread *thread,
                                const struct launch_call *call)
{
    int32_t device = thread->device;
    if (device == DEVICE_UNSURE)
        device = world_current_device(world, call->stream);
    if (device == DEVICE_UNSURE)
        return NULL;
    thread->has_one_gpu = world->gpu_count == 1;
    /* With no current context it was the stream's, and the next stream may be another's. */
    if (thread->device == DEVICE_UNSURE && (thread->has_one_gpu || world_current_context(world)))
        thread->device = device;
    return sight_get(world, thread, call->handle, device, call_site(&call->call));
}

static void judge(const struct sight *sight, size_t index, const struct device *device,
                  const struct launch *launch, struct verdicts *verdicts)
{
    const struct kernel_facts *facts = &sight->facts[index];
    verdicts->count = 0;
    launch_judge(device, facts, launch, verdicts);
    if (known(facts->registers))
        return;
    /* That this kernel's numbers are unknown has been said once, at its review. */
    size_t kept = 0;
    for (size_t i = 0; i < verdicts->count; i++) {
        if (verdicts->items[i].rule != RULE_UNCHECKED)
            verdicts->items[kept++] = verdicts->items[i];
    }
    verdicts->count = kept;
}

static uint32_t keep_least(_Atomic uint32_t *least, uint32_t value)
{
    uint32_t seen = atomic_load(least);
    while (value && value < seen && !atomic_compare_exchange_weak(least, &seen, value)) {
    }
    return atomic_load(least);
}

static void advise(const struct sight *sight, size_t index, const struct device *device,
                   const struct launch *launch, struct verdicts *verdicts)
{
    struct loaded_kernel *kernel = sight->meaning.kernel;
    if (verdicts_status(verdicts) || kernel->module->vendor)
        return;
    advice_judge_launch(device, &sight->facts[index], launch, verdicts);
    const struct extent least = {1, keep_least(&kernel->least_y, launch->grid.y),
                                 keep_least(&kernel->least_z, launch->grid.z)};
    advice_judge_growth(device, least, launch->grid, verdicts);
}

struct early_case {
    const struct launch *launch;
    struct sight *sight;
    bool advising;
};

static void judge_and_advise(void *about, size_t index, struct judged judged,
                             struct verdicts *verdicts)
{
    const struct early_case *at = about;
    judge(at->sight, index, judged.device, at->launch, verdicts);
    if (at->advising)
        advise(at->sight, index, judged.device, at->launch, verdicts);
    at->sight->memo.clean = at->sight->memo.clean && verdicts->count == 0;
}

/* Reports all that does not wait for the driver's answer, and fills the memo with it. */
static void judge_early(const struct world *world, const struct launch_call *call,
                        struct sight *sight)
{
    const struct subject subject = subject_of(call, sight);
    struct early_case about = {&call->launch, sight, world->advising};
    struct memo *memo = &sight->memo;
    memo_begin(memo, &call->launch, sight->epoch);
    memo->clean = true;
    memo->refusal =
        report_early(world, &subject, sight->device, sight->judged_count, judge_and_advise, &about);
    memo->early = memo->count;
}

static int32_t vet(const struct world *world, struct launch_call *call, struct sight *sight)
{
    if (!sight->reviewed)
        review_kernel(world, sight, call_api(&call->call));
    if (sight->refusal)
        return sight->refusal;
    const int32_t refusal = sight->checks_pointers ? pointers_check(world, sight, call) : 0;
    if (refusal || envelope_holds(&sight->envelope, &call->launch))
        return refusal;
    if (sight->epoch != atomic_load(&attribute_epoch))
        sight_refresh(world, sight);
    if (world->options->repair[RULE_SHARED_MEMORY_OPT_IN])
        attributes_repair(world, sight, &call->launch);
    if (memo_matches(&sight->memo, &call->launch, sight->epoch))
        memo_repeat(&sight->memo, 0, sight->memo.early);
    else
        judge_early(world, call, sight);
    call->sight = sight;
    return sight->memo.refusal;
}

static void note_outcome(struct sight *sight, bool runs)
{
    if (sight->has_run || (!runs && sight->was_refused))
        return;
    sight->has_run = runs;
    sight->was_refused = !runs;
    census_note(sight->meaning.kernel->symbol, sight->meaning.module->object, runs);
}

/* Returns the code to refuse the launch with, or 0. */
static int32_t vet_call(struct launch_call *call)
{
    struct runtime_call *outer = here.outer;
    if (outer && outer->launch && (uint32_t)outer->launch->shared == call->launch.shared) {
        outer->handled = true;
        call->launch.shared = outer->launch->shared;
    }
    const struct world *world = world_get();
    struct thread *thread = world ? thread_get() : NULL;
    if (world && !thread)
        world_out_of_memory();
    if (!thread)
        return 0;
    here.warm = thread->generation;
    if (!call->launch.graph_node)
        thread_count(thread, COUNT_LAUNCHES);
    struct sight *sight = find_sight(world, thread, call);
    if (!sight) {
        journal_unseen("launches whose kernel or device the driver would not name");
        return 0;
    }
    journal_checked();
    const int32_t refusal = vet(world, call, sight);
    if (refusal)
        note_outcome(sight, false);
    return refusal;
}

static void set_envelope(struct sight *sight, struct envelope envelope)
{
    sight->envelope = envelope;
    const bool says_all = envelope_is_plain(&envelope) && !sight->checks_pointers;
    slots_set_bounds(&here.thread->slots, sight->handle, sight->device,
                     says_all ? envelope.bounds : (struct bounds){0});
}

static void open_envelope(const struct world *world, struct sight *sight,
                          const struct launch *launch)
{
    struct envelope envelope;
    envelope_open(&envelope, launch);
    for (size_t i = 0; i < sight->judged_count; i++)
        envelope_narrow(&envelope, world_judged(world, sight->device, i).device, &sight->facts[i]);
    /* Another thread may lower the limit at any time, and a repair must come before the launch. */
    if (world->options->repair[RULE_SHARED_MEMORY_OPT_IN])
        envelope.bounds.max_shared = 0;
    set_envelope(sight, envelope);
}

static void after_success(const struct world *world, const struct launch_call *call,
                          struct sight *sight)
{
    /* A graph takes a node that it will not be able to run. */
    struct launch as_run = call->launch;
    as_run.graph_node = false;
    bool runs = true;
    if (call->launch.graph_node && !sight->memo.clean && !sight->facts->needs_cluster) {
        struct verdicts verdicts;
        judge(sight, JUDGED_RUNNING, &world->gpus[sight->device].real, &as_run, &verdicts);
        runs = verdicts_status(&verdicts) == 0;
    }
    note_outcome(sight, runs);
    if (sight->memo.clean && !world->advising && !call->launch.graph_node &&
        !call->launch.cooperative)
        open_envelope(world, sight, &call->launch);
}

static void after_refusal(const struct world *world, const struct launch_call *call,
                          struct sight *sight, CUresult status)
{
    struct subject subject = subject_of(call, sight);
    struct verdicts verdicts;
    verdicts.count = 0;
    struct judged judged = JUDGED_NOBODY;
    if (sight) {
        struct memo *memo = &sight->memo;
        if (!call->sight) /* it took the warm path */
            memo_begin(memo, &call->launch, sight->epoch);
        if (memo->status == (int32_t)status) {
            memo_repeat(memo, memo->early, memo->count);
            return;
        }
        memo->status = (int32_t)status;
        memo->count = memo->early;
        set_envelope(sight, (struct envelope){0});
        sight_refresh(world, sight);
        judged = world_judged(world, sight->device, JUDGED_RUNNING);
        judge(sight, JUDGED_RUNNING, judged.device, &call->launch, &verdicts);
        attributes_name_setter(sight->meaning.kernel, sight->facts, &verdicts);
        if (status != CUDA_ERROR_DEINITIALIZED)
            note_outcome(sight, false);
    }
    report_refusal(world, &subject, judged, &verdicts, (int32_t)status);
}

bool launch_before(struct launch_call *call)
{
    const int32_t refusal = call_enter(&call->call) ? vet_call(call) : 0;
    return !refusal || call_refuse(&call->call, refusal);
}

CUresult launch_after(struct launch_call *call, CUresult status)
{
    const bool is_news = call->sight || (call->call.watched && status != CUDA_SUCCESS);
    const struct world *world = is_news ? world_get() : NULL;
    if (world && status == CUDA_SUCCESS)
        after_success(world, call, call->sight);
    else if (world && (call->sight || !here.thread))
        after_refusal(world, call, call->sight, status);
    else if (world)
        after_refusal(world, call, find_sight(world, here.thread, call), status);
    return call_leave(&call->call, status);
}

CUresult launch_refused(struct launch_call *call, CUresult status)
{
    call->call.watched = true;
    call_mark_handled();
    return launch_after(call, status);
}

CUresult launch_after_graph(struct call *call, CUresult status)
{
    struct thread *thread = call->watched ? thread_get() : NULL;
    if (thread)
        thread_count(thread, COUNT_GRAPH_LAUNCHES);
    const struct world *world = call->watched && status != CUDA_SUCCESS ? world_get() : NULL;
    if (world) {
        const struct subject subject = {.api = call_api(call)};
        report_refusal(world, &subject, JUDGED_NOBODY, NULL, (int32_t)status);
    }
    return call_leave(call, status);
}

CUresult launch_after_unchecked(struct call *call, CUresult status)
{
    struct thread *thread = call->watched && world_get() ? thread_get() : NULL;
    if (thread) {
        thread_count(thread, COUNT_LAUNCHES);
        report_unchecked(call_api(call), "launches through %s are not checked", call->api);
    }
    return call_leave(call, status);
}
