#include "shim/preload/calls/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "shim/preload/calls/lock.h"
#include "shim/preload/calls/sight.h"

THREAD_LOCAL struct here here;
_Atomic uint64_t sight_generation = 1;

static struct thread *threads;
static uint64_t counts_of_ended[COUNTER_COUNT];
static pthread_key_t key;
static bool has_key;

static void empty_cache(struct thread *thread)
{
    for (size_t i = 0; i < thread->slots.taken; i++)
        sight_close(thread->slots.trail[i].sight);
    slots_clear(&thread->slots);
    memo_close(&thread->runtime_memo);
}

static void thread_end(void *ending)
{
    struct thread *thread = ending;
    thread_disown();
    if (!live_usable())
        return;
    live_lock();
    DL_DELETE(threads, thread);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts_of_ended[i] += thread->counts[i];
    live_unlock();
    empty_cache(thread);
    slots_close(&thread->slots);
    free(thread);
}

static struct thread *thread_begin(void)
{
    struct thread *thread = aligned_alloc(_Alignof(struct thread), sizeof *thread);
    struct slots slots;
    if (!thread || !slots_open(&slots)) {
        free(thread);
        return NULL;
    }
    *thread = (struct thread){.device = DEVICE_UNSURE, .slots = slots};
    live_lock();
    DL_APPEND(threads, thread);
    if (!has_key)
        has_key = pthread_key_create(&key, thread_end) == 0;
    /* Without a key the thread's state outlives it, which costs only memory. */
    if (has_key)
        pthread_setspecific(key, thread);
    live_unlock();
    return thread;
}

struct thread *thread_get(void)
{
    if (!here.thread)
        here.thread = thread_begin();
    struct thread *thread = here.thread;
    const uint64_t generation = atomic_load(&sight_generation);
    if (thread && thread->generation != generation) {
        empty_cache(thread);
        thread->generation = generation;
        thread->device = DEVICE_UNSURE;
        thread->context = NULL;
    }
    return thread;
}

uint64_t threads_total(enum counter counter)
{
    live_lock();
    uint64_t total = counts_of_ended[counter];
    for (const struct thread *thread = threads; thread; thread = thread->next)
        total += atomic_load_explicit(&thread->counts[counter], memory_order_relaxed);
    live_unlock();
    return total;
}

void threads_enter_child(void)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        counts_of_ended[i] = 0;
        for (struct thread *thread = threads; thread; thread = thread->next)
            thread->counts[i] = 0;
    }
    threads_forget_sights();
}
