#include "shim/preload/cache/thread_state.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "shim/preload/base/locks.h"
#include "shim/preload/cache/kernel_estimates.h"
#include "shim/preload/log/log.h"

THREAD_LOCAL struct thread_state *this_thread;

/* Under the registry lock. */
static struct thread_state *threads;
static struct thread_state ended; /* only holds the counts of the threads that have ended */
static pthread_key_t key;
static bool has_key;

static uint64_t count_of(const struct thread_state *thread, size_t counter)
{
    return thread->counted_in == fork_generation()
               ? atomic_load_explicit(&thread->counts[counter], memory_order_relaxed)
               : 0;
}

static void drop_parents_counts(struct thread_state *thread)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        thread->counts[i] = count_of(thread, i);
    thread->counted_in = fork_generation();
}

static void empty_cache(struct thread_state *thread)
{
    kernel_table_clear(&thread->kernels, kernel_state_close);
    last_launch_close(&thread->runtime_refusal.last);
}

static void thread_end(void *ending)
{
    struct thread_state *thread = ending;
    this_thread = NULL;
    launch_history_release(thread->history);
    if (!registry_usable())
        return;
    registry_lock();
    DL_DELETE(threads, thread);
    drop_parents_counts(&ended);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        ended.counts[i] += count_of(thread, i);
    registry_unlock();
    empty_cache(thread);
    kernel_table_close(&thread->kernels);
    free(thread);
}

static struct thread_state *thread_begin(void)
{
    struct thread_state *thread = aligned_alloc(_Alignof(struct thread_state), sizeof *thread);
    struct kernel_table kernels;
    struct launch_history *history = launch_history_take();
    if (!thread || !history || !kernel_table_open(&kernels)) {
        launch_history_release(history);
        free(thread);
        log_out_of_memory();
        return NULL;
    }
    *thread = (struct thread_state){
        .kernels = kernels, .newest = launch_history_newest(history), .history = history};
    registry_lock();
    DL_APPEND(threads, thread);
    if (!has_key)
        has_key = pthread_key_create(&key, thread_end) == 0;
    /* Without a key the thread's state outlives it, which costs only memory. */
    if (has_key)
        pthread_setspecific(key, thread);
    registry_unlock();
    return thread;
}

struct thread_state *thread_get(void)
{
    if (!this_thread)
        this_thread = thread_begin();
    struct thread_state *thread = this_thread;
    const uint64_t generation = atomic_load(&shared_counts.cache_generation);
    if (thread && thread->generation != generation) {
        empty_cache(thread);
        drop_parents_counts(thread); /* a fork invalidates the caches too */
        thread->generation = generation;
        thread->device = DEVICE_UNKNOWN;
        thread->context = NULL;
    }
    return thread;
}

struct kernel_state *thread_kernel(const struct process_state *process, struct thread_state *thread,
                                   const void *handle, int32_t device, const void *caller)
{
    struct kernel_state *state = kernel_table_find(&thread->kernels, handle, device)->state;
    if (state)
        return state;
    state = kernel_state_open(process, handle, device, caller);
    if (state)
        kernel_estimates_plan(process, state);
    if (!state || kernel_table_add(&thread->kernels, handle, device, state))
        return state;
    kernel_state_close(state);
    log_out_of_memory();
    return NULL;
}

void thread_refresh_kernel(const struct process_state *process, struct thread_state *thread,
                           struct kernel_state *state)
{
    const uint64_t changes = atomic_load(&state->info.kernel->attribute_changes);
    if (state->attribute_changes == changes)
        return;
    state->attribute_changes = changes;
    kernel_state_read_attributes(process, state);
    state->last.valid = false;
    thread_set_envelope(process, thread, state, (struct envelope){0});
}

void thread_take_estimates(const struct process_state *process, struct thread_state *thread,
                           struct kernel_state *state)
{
    if (!state->awaits_compiler || !kernel_estimates_take(process, state))
        return;
    state->last.valid = false;
    thread_set_envelope(process, thread, state, (struct envelope){0});
}

void thread_set_envelope(const struct process_state *process, struct thread_state *thread,
                         struct kernel_state *state, struct envelope envelope)
{
    state->envelope = envelope;
    /*
     * The warm path does not notice a changed attribute. That is safe, since the driver refuses the
     * launch and it is judged then. But the opt-in's repair must come before the launch, so with it
     * only a launch that no limit can refuse is warm.
     */
    if (process->options->repair & REPAIR_BIT(REPAIR_SHARED_MEMORY_OPT_IN))
        envelope.max_shared = 0;
    const bool may_be_warm = state->first_launch_done && !state->checks_pointers &&
                             !state->awaits_compiler && !state->info.module->takes_locks;
    kernel_table_set_envelope(&thread->kernels, state->handle, state->device,
                              may_be_warm ? envelope : (struct envelope){0});
}

uint64_t threads_total(enum counter counter)
{
    registry_lock();
    uint64_t total = count_of(&ended, counter);
    for (const struct thread_state *thread = threads; thread; thread = thread->next)
        total += count_of(thread, counter);
    registry_unlock();
    return total;
}
