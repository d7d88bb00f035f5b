/* The calls that wait for the device, or ask if it is done: what they show to be finished. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/cache/recent_launches.h"

enum wait_scope {
    WAIT_UNKNOWN, /* it may block, and does not say for what */
    WAIT_STREAM,
    WAIT_EVENT,
    WAIT_CONTEXT
};

struct wait {
    enum wait_scope scope;
    const void *handle; /* a default stream by its own handle; NULL for the current context */
    bool is_query;      /* it returns at once */
    uint64_t time;
};

/* Right before the driver's call, and after it if it succeeded. They need no `struct call`. */
static inline void wait_take_time(struct wait *wait)
{
    if (!wait->is_query && (wait->scope == WAIT_STREAM || wait->scope == WAIT_CONTEXT))
        wait->time = recent_launches_now();
}

void wait_succeeded(const struct wait *wait);

/* The same within a call, with --hang-timeout too. Neither leaves it. */
void wait_begin(const struct call *call, struct wait *wait);
CUresult wait_end(const struct call *call, const struct wait *wait, CUresult status);

void wait_event_recorded(CUevent event, CUstream stream);
