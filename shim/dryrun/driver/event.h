/* Events. One is complete as soon as it is recorded. */
#pragma once

#include "shim/dryrun/driver/stream.h"

struct event {
    struct object object;
    uint32_t flags;
    bool recorded;
    double milliseconds;
    bool captured; /* its last record was made in a capture, which may have ended */
    struct frontier frontier;
};

CUresult event_find(CUevent handle, struct event **event);
void event_stamp(struct event *event);
