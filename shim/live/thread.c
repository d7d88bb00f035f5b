#include "shim/live/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "shim/live/lock.h"
#include "shim/live/sight.h"

enum {
    FIRST_SLOTS = 16
};

THREAD_LOCAL struct here here;
_Atomic uint64_t sight_generation;

static struct thread *threads;
static uint64_t counts_of_ended[COUNTER_COUNT];
static pthread_key_t key;
static bool has_key;

static void empty_cache(struct thread *thread)
{
    for (size_t i = 0; thread->taken && i <= thread->mask; i++) {
        if (thread->slots[i].sight) {
            sight_close(thread->slots[i].sight);
            thread->slots[i] = (struct sight_slot){0};
            thread->taken--;
        }
    }
    memo_close(&thread->runtime_memo);
}

static void thread_end(void *ending)
{
    struct thread *thread = ending;
    here.thread = NULL;
    if (!live_usable())
        return;
    live_lock();
    DL_DELETE(threads, thread);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts_of_ended[i] += thread->counts[i];
    live_unlock();
    empty_cache(thread);
    free(thread->slots);
    free(thread);
}

static struct sight_slot *new_slots(size_t count)
{
    const size_t size = count * sizeof(struct sight_slot);
    void *slots = aligned_alloc(_Alignof(struct sight_slot), size);
    return slots ? memset(slots, 0, size) : NULL;
}

static struct thread *thread_begin(void)
{
    struct thread *thread = aligned_alloc(_Alignof(struct thread), sizeof *thread);
    struct sight_slot *slots = new_slots(FIRST_SLOTS);
    if (!thread || !slots) {
        free(thread);
        free(slots);
        return NULL;
    }
    *thread = (struct thread){.device = DEVICE_UNSURE, .mask = FIRST_SLOTS - 1, .slots = slots};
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

bool thread_keep(struct thread *thread, const void *handle, int32_t device, struct sight *sight)
{
    const size_t places = thread->mask + 1;
    if (thread->taken >= places / 2) {
        struct sight_slot *old = thread->slots;
        struct sight_slot *grown = new_slots(places * 2);
        if (!grown)
            return false;
        thread->slots = grown;
        thread->mask = places * 2 - 1;
        for (size_t i = 0; i < places; i++) {
            if (old[i].sight)
                *thread_slot(thread, old[i].handle, old[i].device) = old[i];
        }
        free(old);
    }
    *thread_slot(thread, handle, device) =
        (struct sight_slot){.handle = handle, .sight = sight, .device = device};
    thread->taken++;
    return true;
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
