#include "shim/preload/calls/hang_watch.h"

#include <stdlib.h>

#include "shim/common/system/clock.h"
#include "shim/common/system/own_thread.h"
#include "shim/preload/calls/suspects.h"
#include "shim/preload/log/log.h"
#include "shim/preload/log/site_key.h"
#include "shim/preload/registry/object_names.h"

enum {
    LOOK_EVERY_MS = 100,
    /* Unwinding takes as long as a short wait. So it is rationed, to under 1% of the time. */
    MS_FOR_EACH_SITE = 2,
    MOST_SITES_AT_ONCE = 100
};

/* A thread that has waited at some time. It is kept for the next thread when its own ends. */
struct waiter {
    pthread_mutex_t lock;  /* guards all below; only the watch competes for it */
    _Atomic int64_t since; /* 0 unless it is in a wait that has not been reported */
    const char *api;
    const void *caller;
    struct text site;
    int64_t next_site_at;
    _Atomic bool in_use;
    struct waiter *next;
};

static _Atomic(struct waiter *) waiters;
static THREAD_LOCAL struct waiter *this_waiter;
static pthread_key_t key;
static const struct process_state *watched_process;

static void report(const char *api, const void *caller, const struct text *site_key)
{
    struct suspects *suspects = suspects_open(TRAIT_MAY_HANG);
    struct verdicts *verdicts = suspects ? verdicts_new() : NULL;
    if (verdicts) {
        struct memory_site site = {0};
        struct site_names names = {0};
        site_key_describe(text_span(site_key), &site, &names);
        struct subject *subject = &suspects->subject;
        subject->api = api;
        subject->object = subject->object ? subject->object : object_name_at(caller);
        subject->stack = site.stack;
        subject->stack_depth = site.stack_depth;
        crash_judge_hang(watched_process->options->hang_timeout, &suspects->in_flight, verdicts);
        judging_log_all(subject,
                        watched_process->gpu_count == 1
                            ? judged_device_at(watched_process, 0, JUDGED_RUNNING)
                            : NO_JUDGED_DEVICE,
                        verdicts);
        site_names_close(&names);
    }
    free(verdicts);
    suspects_close(suspects);
}

static void look_at(struct waiter *waiter)
{
    const int64_t timeout = watched_process->options->hang_timeout * INT64_C(1000);
    struct text site = {0};
    pthread_mutex_lock(&waiter->lock);
    const int64_t since = waiter->since;
    const bool hangs = since && clock_ms(CLOCK_MONOTONIC) - since >= timeout;
    const char *api = waiter->api;
    const void *caller = waiter->caller;
    if (hangs) {
        waiter->since = 0;
        site = waiter->site;
        waiter->site = (struct text){0};
    }
    pthread_mutex_unlock(&waiter->lock);
    if (hangs)
        report(api, caller, &site);
    text_close(&site);
}

static void *watch(void *unused)
{
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = LOOK_EVERY_MS * 1000000L}, NULL);
        for (struct waiter *waiter = waiters; waiter; waiter = waiter->next)
            look_at(waiter);
    }
    return unused;
}

static void release_waiter(void *waiter)
{
    this_waiter = NULL;
    ((struct waiter *)waiter)->since = 0;
    ((struct waiter *)waiter)->in_use = false;
}

static void start_watch(void)
{
    pthread_t thread;
    watched_process = process_get();
    int cause = pthread_key_create(&key, release_waiter);
    if (!cause)
        cause = own_thread_start(&thread, NULL, watch, NULL);
    if (cause) {
        watched_process = NULL;
        log_trouble("--hang-timeout is off, since its thread did not start: %s", strerror(cause));
    } else {
        pthread_detach(thread);
    }
}

static struct waiter *take_waiter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watch);
    if (!watched_process)
        return NULL;
    struct waiter *waiter = waiters;
    while (waiter && atomic_exchange(&waiter->in_use, true))
        waiter = waiter->next;
    if (!waiter && (waiter = malloc(sizeof *waiter))) {
        *waiter =
            (struct waiter){.lock = PTHREAD_MUTEX_INITIALIZER, .in_use = true, .next = waiters};
        while (!atomic_compare_exchange_weak(&waiters, &waiter->next, waiter)) {
        }
    }
    if (waiter)
        pthread_setspecific(key, waiter);
    return waiter;
}

/* A child that was forked after CUDA started cannot use it, and has no watch. */
void hang_watch_begin(const struct call *call)
{
    if (!options_of_process()->hang_timeout || !process_get())
        return;
    static _Atomic uint32_t watched_in;
    uint32_t first = 0;
    if (!watched_in)
        atomic_compare_exchange_strong(&watched_in, &first, fork_generation());
    if (watched_in != fork_generation() || (!this_waiter && !(this_waiter = take_waiter())))
        return;
    struct waiter *waiter = this_waiter;
    const int64_t now = clock_ms(CLOCK_MONOTONIC);
    pthread_mutex_lock(&waiter->lock);
    waiter->api = call_api(call);
    waiter->caller = call_site(call);
    text_clear(&waiter->site);
    if (now >= waiter->next_site_at) {
        site_key_take(&waiter->site, true);
        waiter->next_site_at =
            max64(waiter->next_site_at, now - (int64_t)MOST_SITES_AT_ONCE * MS_FOR_EACH_SITE) +
            MS_FOR_EACH_SITE;
    }
    if (waiter->site.failed)
        text_clear(&waiter->site);
    waiter->since = now;
    pthread_mutex_unlock(&waiter->lock);
}

void hang_watch_end(void)
{
    if (this_waiter)
        atomic_store_explicit(&this_waiter->since, 0, memory_order_relaxed);
}
