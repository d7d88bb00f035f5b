#include "shim/preload/cache/recent_launches.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

/* The reader of other threads' histories races with them on purpose; the header says why. */
#define RACY __attribute__((no_sanitize("thread")))

_Static_assert(sizeof(struct recent_launch) == 64, "a launch must write only one new cache line");

static _Atomic(struct launch_history *) histories;
static _Atomic uint64_t forgotten_until;

struct launch_history *launch_history_take(void)
{
    for (struct launch_history *old = histories; old; old = old->next) {
        if (!atomic_exchange(&old->in_use, true))
            return old;
    }
    struct launch_history *history =
        aligned_alloc(_Alignof(struct launch_history), sizeof *history);
    if (!history)
        return NULL;
    memset(history, 0, sizeof *history);
    history->in_use = true;
    history->next = histories;
    while (!atomic_compare_exchange_weak(&histories, &history->next, history)) {
    }
    return history;
}

void launch_history_release(struct launch_history *history)
{
    if (history)
        history->in_use = false;
}

RACY struct recent_launch *launch_history_newest(struct launch_history *history)
{
    struct recent_launch *newest = history->launches;
    for (size_t i = 1; i < RECENT_LAUNCHES; i++) {
        if (history->launches[i].number > newest->number)
            newest = &history->launches[i];
    }
    return newest;
}

static struct recent_launch *of_age(struct recent_launch *newest, size_t age)
{
    struct recent_launch *ring = launch_history_of(newest)->launches;
    return &ring[((size_t)(newest - ring) - age) % RECENT_LAUNCHES];
}

/* A launch keeps the stream as it was given, in which 0 may be either default stream. */
RACY static bool is_in(const struct recent_launch *launch, const struct launch_mark *mark)
{
    if (mark->stream != CU_STREAM_LEGACY && mark->stream != CU_STREAM_PER_THREAD)
        return launch->stream == mark->stream;
    return launch->device == mark->device && (!launch->stream || launch->stream == mark->stream);
}

/* The mark for this stream and device; or else the oldest, to be replaced. */
static struct launch_mark *place_of(struct launch_mark marks[RECENT_MARKS], struct launch_mark mark)
{
    struct launch_mark *place = marks;
    for (struct launch_mark *each = marks; each < marks + RECENT_MARKS; each++) {
        if (each->stream == mark.stream && each->device == mark.device)
            return each;
        if (each->until < place->until)
            place = each;
    }
    return place;
}

/* Back from the newest, as far as a launch in the mark's stream that is already known to be done.
 */
static void finish_own(struct recent_launch *newest, const struct launch_mark *mark)
{
    for (size_t age = 0; age < RECENT_LAUNCHES; age++) {
        struct recent_launch *launch = of_age(newest, age);
        if ((mark->event ? launch->number : launch->time) > mark->until || !is_in(launch, mark))
            continue;
        if (!launch->time)
            return;
        launch->time = 0;
    }
}

void recent_launches_stream_done(struct recent_launch *newest, const void *stream, int32_t device,
                                 uint64_t time)
{
    const struct launch_mark mark = {stream, NULL, device, time};
    struct launch_mark *place = place_of(launch_history_of(newest)->streams, mark);
    if (place->until && place->stream != stream)
        finish_own(newest, place);
    *place = mark;
}

void recent_launches_device_done(struct recent_launch *newest, int32_t device, uint64_t time)
{
    const struct launch_mark mark = {NULL, NULL, device, time};
    *place_of(launch_history_of(newest)->devices, mark) = mark;
}

static struct launch_mark *place_of_event(struct recent_launch *newest, const void *event)
{
    const uint64_t hash = ((uintptr_t)event * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    return &launch_history_of(newest)->events[hash % RECENT_EVENTS];
}

void recent_launches_event_recorded(struct recent_launch *newest, const void *event,
                                    const void *stream, int32_t device)
{
    *place_of_event(newest, event) = (struct launch_mark){stream, event, device, newest->number};
}

void recent_launches_event_done(struct recent_launch *newest, const void *event)
{
    struct launch_mark *mark = place_of_event(newest, event);
    if (mark->event == event && mark->until) {
        finish_own(newest, mark);
        mark->until = 0;
    }
}

struct recent_launch *recent_launches_begin_capture(struct recent_launch *newest)
{
    /* An empty entry, so that no captured launch shares the entry of one that runs. */
    newest = recent_launches_add(newest, NULL, &(struct launch){0}, NULL, 0, NULL);
    newest->time = 0;
    launch_history_of(newest)->first_captured = newest->number;
    return newest;
}

void recent_launches_end_capture(struct recent_launch *newest)
{
    struct launch_history *history = launch_history_of(newest);
    for (size_t i = 0; history->first_captured && i < RECENT_LAUNCHES; i++) {
        if (history->launches[i].number >= history->first_captured)
            history->launches[i].time = 0;
    }
    history->first_captured = 0;
}

RACY static bool is_finished(const struct launch_history *owner, const struct recent_launch *launch)
{
    if (launch->time <= forgotten_until ||
        (owner->first_captured && launch->number >= owner->first_captured))
        return true;
    for (const struct launch_history *waiter = histories; waiter; waiter = waiter->next) {
        for (size_t i = 0; i < RECENT_MARKS; i++) {
            const struct launch_mark *stream = &waiter->streams[i], *device = &waiter->devices[i];
            if (launch->time <= device->until && launch->device == device->device)
                return true;
            if (launch->time <= stream->until && is_in(launch, stream) &&
                (stream->stream != CU_STREAM_PER_THREAD || waiter == owner))
                return true;
        }
    }
    return false;
}

RACY size_t recent_launches_unfinished(struct recent_launch *launches, size_t most,
                                       bool *is_partial)
{
    size_t count = 0;
    for (struct launch_history *history = histories; history; history = history->next) {
        struct recent_launch *newest = launch_history_newest(history);
        for (size_t age = 0; age < RECENT_LAUNCHES; age++) {
            const struct recent_launch launch = *of_age(newest, age);
            if (is_finished(history, &launch))
                continue;
            *is_partial |= count == most || age == RECENT_LAUNCHES - 1;
            size_t at = count;
            while (at && launches[at - 1].time < launch.time)
                at--;
            if (at == most)
                continue;
            count += count < most;
            memmove(&launches[at + 1], &launches[at], (count - 1 - at) * sizeof *launches);
            launches[at] = launch;
        }
    }
    return count;
}

void recent_launches_forget(void)
{
    forgotten_until = recent_launches_now();
}
