#include "shim/preload/calls/waits.h"

#include "shim/preload/cache/thread_state.h"
#include "shim/preload/calls/hang_watch.h"

/* It asks the driver only if there are several GPUs and the context has changed. */
static int32_t current_device(void)
{
    const struct thread_state *thread = this_thread;
    if (thread && thread->device != DEVICE_UNKNOWN)
        return thread->device;
    const struct process_state *process = process_get();
    return process && process->gpu_count > 1 ? process_current_device(process, NULL) : 0;
}

static bool is_current(const void *context)
{
    const struct process_state *process = context ? process_get() : NULL;
    return !process || process->gpu_count == 1 || context == process_current_context(process);
}

/* A thread that only polls must not keep taking the clock's cache line from those that launch. */
static void after_stream_query(struct recent_launch *newest, const struct wait *wait)
{
    struct launch_history *history = launch_history_of(newest);
    if (history->number_at_query != newest->number) {
        history->number_at_query = newest->number;
        recent_launches_stream_done(newest, wait->handle, current_device(), recent_launches_now());
    }
}

void wait_succeeded(const struct wait *wait)
{
    struct thread_state *thread = this_thread;
    /* A thread that has launched nothing may still wait for another's kernels. */
    if (!thread && wait->time && call_on_failure && registry_usable())
        thread = thread_get();
    if (!thread || wait->scope == WAIT_UNKNOWN)
        return;
    if (wait->scope == WAIT_EVENT)
        recent_launches_event_done(thread->newest, wait->handle);
    else if (wait->is_query)
        after_stream_query(thread->newest, wait);
    else if (wait->scope == WAIT_STREAM)
        recent_launches_stream_done(thread->newest, wait->handle, current_device(), wait->time);
    else if (is_current(wait->handle))
        recent_launches_device_done(thread->newest, current_device(), wait->time);
}

void wait_begin(const struct call *call, struct wait *wait)
{
    wait_take_time(wait);
    if (call_needs_detail && call->watched && !wait->is_query)
        hang_watch_begin(call);
}

CUresult wait_end(const struct call *call, const struct wait *wait, CUresult status)
{
    if (call_needs_detail && call->watched)
        hang_watch_end();
    if (status == CUDA_SUCCESS)
        wait_succeeded(wait);
    return status;
}

void wait_event_recorded(CUevent event, CUstream stream)
{
    if (this_thread)
        recent_launches_event_recorded(this_thread->newest, event, stream, current_device());
}
