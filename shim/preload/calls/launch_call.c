#include "shim/preload/calls/launch_call.h"

#include <stdlib.h>

#include "policy/rules/advice.h"
#include "policy/rules/launch_judge.h"
#include "shim/preload/calls/attributes.h"
#include "shim/preload/calls/failures.h"
#include "shim/preload/calls/first_launch.h"
#include "shim/preload/calls/large_grid.h"
#include "shim/preload/calls/late_launch.h"
#include "shim/preload/calls/launch_place.h"
#include "shim/preload/calls/other_devices.h"
#include "shim/preload/calls/peers.h"
#include "shim/preload/calls/pointers.h"
#include "shim/preload/calls/refusal.h"
#include "shim/preload/calls/runtime_shapes.h"
#include "shim/preload/calls/start_record.h"
#include "shim/preload/calls/suspects.h"
#include "shim/preload/log/log.h"
#include "shim/preload/registry/kernel_history.h"
#include "shim/preload/remedies/lock_table.h"
#include "shim/preload/remedies/run_repairs.h"

static struct subject subject_of(const struct launch_call *call, const struct launch *launch)
{
    struct kernel_state *kernel = call->kernel;
    return (struct subject){.api = call_api(&call->call),
                            .symbol = kernel ? kernel->info.kernel->symbol : NULL,
                            .object = kernel ? kernel->info.module->object : NULL,
                            .launch = launch,
                            .last = kernel ? &kernel->last : NULL,
                            .source = kernel ? kernel->info.module->source.data : NULL};
}

static struct kernel_state *find_kernel(const struct process_state *process,
                                        struct thread_state *thread, const struct launch_call *call)
{
    int32_t device = thread->device;
    if (device == DEVICE_UNKNOWN) {
        device = process_current_device(process, call->request.stream);
        if (device == DEVICE_UNKNOWN)
            return NULL;
        thread->has_one_gpu = process->gpu_count == 1;
        /* With no current context the device was the stream's, and the next stream may differ. */
        if (thread->has_one_gpu || process_current_context(process))
            thread->device = device;
    }
    return thread_kernel(process, thread, call->request.handle, device, call_site(&call->call));
}

/* That this kernel's numbers are unknown has been said once, at its first launch. */
static void drop_unknown_facts(const struct kernel_facts *facts, struct verdicts *verdicts)
{
    if (!known(facts->registers))
        verdicts_remove(verdicts, RULE_UNCHECKED);
}

static void judge(const struct kernel_state *kernel, size_t index, const struct device *device,
                  const struct launch *launch, struct launch_place place, struct verdicts *verdicts)
{
    const struct kernel_facts *facts = &kernel->code[index].facts;
    launch_judge_at(device, facts, launch, &place, verdicts);
    drop_unknown_facts(facts, verdicts);
}

static uint32_t keep_least(_Atomic uint32_t *least, uint32_t value)
{
    uint32_t seen = atomic_load(least);
    while (value && value < seen && !atomic_compare_exchange_weak(least, &seen, value)) {
    }
    return atomic_load(least);
}

static void advise(const struct kernel_state *state, size_t index, const struct device *device,
                   const struct launch *launch, struct verdicts *verdicts)
{
    struct loaded_kernel *kernel = state->info.kernel;
    if (verdicts_status(verdicts) || kernel->module->vendor)
        return;
    advice_judge_launch(device, &state->code[index].facts, launch, verdicts);
    const struct extent least = {1, keep_least(&kernel->least_y, launch->grid.y),
                                 keep_least(&kernel->least_z, launch->grid.z)};
    advice_judge_growth(device, least, launch->grid, verdicts);
}

struct judged_launch {
    const struct process_state *process;
    const struct launch *launch;
    struct kernel_state *kernel;
    CUstream stream;
    const CUlaunchConfig *config;
    uint32_t repairs; /* that have replaced it on the running device */
};

static struct repair_subject repair_subject_of(const struct judged_launch *at, size_t index)
{
    return (struct repair_subject){
        .process = at->process,
        .kernel = at->kernel,
        .gpu = at->kernel->device,
        .index = index,
        .launch = at->launch,
        .config = at->config,
        .place = launch_place_before(at->process, at->kernel, at->stream, index)};
}

static struct judged_launch judged_launch_of(const struct process_state *process,
                                             const struct launch_call *call)
{
    const struct launch_request *request = &call->request;
    return (struct judged_launch){process,         &request->launch, call->kernel,
                                  request->stream, request->config,  0};
}

static void judge_and_advise(void *about, size_t index, struct judged_device judged,
                             struct verdicts *verdicts)
{
    const struct judged_launch *at = about;
    const struct repair_subject repair = repair_subject_of(at, index);
    judge(at->kernel, index, judged.device, at->launch, repair.place, verdicts);
    if (repairs_weigh(&repair, at->repairs, verdicts)) {
        at->kernel->last.clean = false;
        drop_unknown_facts(&at->kernel->code[index].facts, verdicts);
    }
    if (at->process->advising)
        advise(at->kernel, index, judged.device, at->launch, verdicts);
    if (verdicts->count)
        at->kernel->last.clean = false;
    other_devices_weigh_kernel(at->process, (struct kernel_call){at->kernel, at->launch, 0}, index,
                               verdicts);
}

/* Logs what need not wait for the driver's answer, and remembers it. Returns a refusal, or 0. */
static int32_t judge_before_call(const struct process_state *process,
                                 const struct launch_call *call, uint32_t repairs)
{
    struct kernel_state *kernel = call->kernel;
    const struct subject subject = subject_of(call, &call->request.launch);
    struct judged_launch about = judged_launch_of(process, call);
    struct last_launch *last = &kernel->last;
    last_launch_begin(last, about.launch);
    last->clean = true;
    last->repairs = about.repairs = repairs;
    last->refusal = judging_before_call(process, &subject, kernel->device, kernel->judged_count,
                                        judge_and_advise, &about);
    last->before_call = last->count;
    return last->refusal;
}

/* A graph node can only get the repairs that leave it as it is. */
static uint32_t make_repairs(const struct process_state *process, const struct launch_call *call)
{
    const struct judged_launch about = judged_launch_of(process, call);
    const struct repair_subject subject = repair_subject_of(&about, JUDGED_RUNNING);
    struct repaired_launch unused;
    return repairs_make(&subject, &call->request, call->repaired ? call->repaired : &unused);
}

static enum answer check_launch(const struct process_state *process, struct thread_state *thread,
                                struct launch_call *call, int32_t *refusal)
{
    struct kernel_state *kernel = call->kernel;
    struct last_launch *last = &kernel->last;
    const struct launch *launch = &call->request.launch;
    const bool repairing = process->options->repair != 0;
    thread_refresh_kernel(process, thread, kernel);
    if (envelope_holds(&kernel->envelope, launch))
        return ANSWER_FORWARD;
    large_grid_read_index(process, kernel, &call->request);
    call->was_judged = true;
    if (last_launch_matches(last, launch) &&
        (!repairing || repairs_repeat(process, kernel, &call->request, call->repaired))) {
        last_launch_repeat(last, 0, last->before_call);
        *refusal = last->refusal;
    } else {
        const uint32_t repairs = repairing ? make_repairs(process, call) : 0;
        thread_refresh_kernel(process, thread, kernel);
        *refusal = judge_before_call(process, call, repairs);
        /* The next launch of this shape may not have the attribute that ruled a repair out. */
        if (repairing && repairs_ruled_out(call->request.config))
            last->valid = false;
    }
    return last->repairs ? ANSWER_FORWARD_CHANGED : ANSWER_FORWARD;
}

static void judge_late(const struct process_state *process, struct kernel_state *kernel,
                       const struct launch *launch, size_t index, struct verdicts *verdicts)
{
    judge_and_advise(&(struct judged_launch){process, launch, .kernel = kernel}, index,
                     judged_device_at(process, kernel->device, index), verdicts);
}

static void keep_for_compiler(const struct process_state *process, const struct launch_call *call,
                              int32_t refusal)
{
    struct subject subject = subject_of(call, &call->request.launch);
    subject.too_late = !refusal;
    late_launch_add(process, call->kernel, &subject, judge_late);
}

static void note_outcome(struct kernel_state *kernel, bool runs)
{
    if (kernel->has_run || (!runs && kernel->was_refused))
        return;
    kernel->has_run = runs;
    kernel->was_refused = !runs;
    kernel_history_note(kernel->info.kernel->symbol, kernel->info.module->object, runs);
}

/* A runtime may launch helper kernels. The shared memory size identifies the program's launch. */
static void mark_runtime_call_judged(const struct launch_call *call)
{
    const struct runtime_call *runtime = call->call.runtime;
    if (runtime && runtime->launch && runtime->launch->shared == call->request.launch.shared)
        call_advance_runtime(&call->call, RUNTIME_JUDGED);
}

enum answer launch_before(struct launch_call *call)
{
    const struct process_state *process = call_process(&call->call);
    if (call->call.watched) {
        runtime_shape_restore(call->call.runtime, &call->request.launch);
        mark_runtime_call_judged(call);
    }
    struct thread_state *thread = process ? thread_get() : NULL;
    if (!thread)
        return ANSWER_FORWARD;
    if (!call->request.launch.graph_node)
        thread_count(thread, COUNT_LAUNCHES);
    struct kernel_state *kernel = call->kernel = find_kernel(process, thread, call);
    if (!kernel) {
        log_unchecked("launches whose kernel or device the driver would not name");
        return ANSWER_FORWARD;
    }
    log_mark(TALLY_CHECKED);

    thread_take_estimates(process, thread, kernel);
    const bool is_first = !kernel->first_launch_done;
    if (is_first) {
        suspects_note_site(kernel->info.kernel);
        first_launch_check(process, kernel, call_api(&call->call));
    }
    int32_t refusal = kernel->refusal;
    if (!refusal && is_first)
        refusal = peers_check_arguments(process, kernel, call_api(&call->call), &call->request);
    if (!refusal && kernel->checks_pointers)
        refusal = pointers_check(process, kernel, call_api(&call->call), &call->request);
    if (!refusal && kernel->info.module->takes_locks)
        lock_table_share(process, kernel, call->request.stream);
    const enum answer answer =
        refusal ? ANSWER_REFUSE : check_launch(process, thread, call, &refusal);
    if (kernel->awaits_compiler)
        keep_for_compiler(process, call, refusal);
    if (!refusal)
        return answer;
    note_outcome(kernel, false);
    if (answer == ANSWER_FORWARD_CHANGED)
        repaired_launch_close(call->repaired);
    return call_refuse_if(&call->call, refusal);
}

static void open_envelope(const struct process_state *process, struct kernel_state *kernel,
                          const struct launch *clean)
{
    struct envelope envelope;
    envelope_open(&envelope, clean);
    for (size_t i = 0; i < kernel->judged_count; i++)
        envelope_narrow(&envelope, clean, judged_device_at(process, kernel->device, i).device,
                        &kernel->code[i].facts);
    thread_set_envelope(process, this_thread, kernel, envelope);
}

/* A graph accepts some nodes that it will not be able to run. */
static bool node_would_run(const struct process_state *process, const struct kernel_state *kernel,
                           struct launch launch)
{
    if (kernel->last.clean || kernel->code[JUDGED_RUNNING].facts.needs_cluster)
        return true;
    struct verdicts *verdicts = verdicts_new();
    if (!verdicts)
        return true;
    launch.graph_node = false;
    judge(kernel, JUDGED_RUNNING, &process->gpus[kernel->device].real, &launch, LAUNCH_IN_GRAPH,
          verdicts);
    const bool runs = verdicts_status(verdicts) == 0;
    free(verdicts);
    return runs;
}

static void after_success(const struct process_state *process, const struct launch_call *call,
                          const struct launch *launch)
{
    struct kernel_state *kernel = call->kernel;
    note_outcome(kernel, !launch->graph_node || node_would_run(process, kernel, *launch));
    if (call->was_judged && kernel->last.clean && !process->advising && !launch->graph_node &&
        !launch->cooperative)
        open_envelope(process, kernel, launch);
}

/* The kernel's attributes are read again first, since a cached one may be the cause. */
static void explain_refusal(const struct process_state *process, const struct launch_call *call,
                            const struct launch *launch, int32_t status)
{
    struct kernel_state *kernel = call->kernel;
    const struct subject subject = subject_of(call, launch);
    struct verdicts *verdicts = verdicts_new();
    if (!verdicts)
        return;
    thread_set_envelope(process, this_thread, kernel, (struct envelope){0});
    kernel_state_read_attributes(process, kernel);
    const struct judged_device judged = judged_device_at(process, kernel->device, JUDGED_RUNNING);
    judge(kernel, JUDGED_RUNNING, judged.device, launch,
          launch_place_of_refusal(process, kernel, &call->request, status), verdicts);
    attributes_name_setter(kernel->info.kernel, &kernel->code[JUDGED_RUNNING].facts, verdicts);
    const struct judged_launch about = judged_launch_of(process, call);
    const struct repair_subject repair = repair_subject_of(&about, JUDGED_RUNNING);
    repairs_offer(&repair, verdicts);
    note_outcome(kernel, false);
    refusal_explain(process, &subject, judged, verdicts, status);
    free(verdicts);
}

static void after_refusal(const struct process_state *process, const struct launch_call *call,
                          const struct launch *launch, int32_t status)
{
    if (!call->kernel && failures_image_has_failed()) {
        calls_in_progress.is_explained = true;
        return;
    }
    if (!call->kernel) {
        const struct subject subject = subject_of(call, launch);
        refusal_explain(process, &subject, NO_JUDGED_DEVICE, NULL, status);
        return;
    }
    struct last_launch *last = &call->kernel->last;
    if (!call->was_judged)
        last_launch_begin(last, launch);
    if (last->status == status) {
        calls_in_progress.is_explained = true;
        last_launch_repeat(last, last->before_call, last->count);
        return;
    }
    last->status = status;
    last->count = last->before_call;
    explain_refusal(process, call, launch, status);
}

/* With CUDA_LAUNCH_BLOCKING=1 each launch is a wait, and returns its own kernel's crash. */
static bool launches_block(void)
{
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    return blocking && strcmp(blocking, "1") == 0;
}

static void remember(const struct call *call, CUresult status, const void *handle,
                     const struct launch *launch, CUstream stream, int32_t device)
{
    if (status != CUDA_SUCCESS) {
        if (!crash_is_sticky((int32_t)status) || !launches_block())
            return;
        recent_launches_forget();
    }
    this_thread->newest = recent_launches_add(this_thread->newest, handle, launch, stream, device,
                                              launch_return_address(call->runtime, call->caller));
}

CUresult launch_after(struct launch_call *call, const struct launch_request *made, CUresult status)
{
    const struct process_state *process = made ? call_process(&call->call) : NULL;
    if (process && call->kernel && !made->launch.graph_node)
        remember(&call->call, status, call->request.handle, &made->launch, made->stream,
                 call->kernel->device);
    if (process && status != CUDA_SUCCESS && refusal_is_own_fault((int32_t)status))
        after_refusal(process, call, &made->launch, (int32_t)status);
    else if (process && status == CUDA_SUCCESS && call->kernel)
        after_success(process, call, &made->launch);
    return call_leave(&call->call, status);
}

CUresult launch_explain_warm(struct launch_call *call, CUresult status)
{
    const struct process_state *process = call_process(&call->call);
    call_advance_runtime(&call->call, RUNTIME_JUDGED);
    if (process)
        call->kernel = find_kernel(process, this_thread, call);
    return launch_after(call, &call->request, status);
}

CUresult launch_after_graph(struct call *call, CUresult status, CUgraphExec graph, CUstream stream)
{
    struct thread_state *thread = call->watched ? thread_get() : NULL;
    if (thread)
        thread_count(thread, COUNT_GRAPH_LAUNCHES);
    const struct process_state *process = thread ? call_process(call) : NULL;
    if (process)
        remember(call, status, graph, &(struct launch){0}, stream,
                 process_current_device(process, stream));
    if (process && status != CUDA_SUCCESS && !failures_graph_is_broken()) {
        const struct subject subject = {.api = call_api(call)};
        refusal_explain(process, &subject, NO_JUDGED_DEVICE, NULL, (int32_t)status);
    }
    return call_leave(call, status);
}

CUresult launch_after_unchecked(struct call *call, CUresult status)
{
    struct thread_state *thread = call_process(call) ? thread_get() : NULL;
    if (thread) {
        thread_count(thread, COUNT_LAUNCHES);
        judging_log_unchecked(call_api(call), "launches through %s are not checked", call->api);
    }
    return call_leave(call, status);
}
