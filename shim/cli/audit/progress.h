/* A line on the terminal that says how far the audit is. It shows only once a moment has passed. */
#pragma once

#include "policy/base/base.h"

struct progress {
    bool enabled;
    bool shown;
    int64_t next_ms;
};

/* It stays off unless stderr is a terminal. */
struct progress progress_open(bool wanted);
void progress_show(struct progress *progress, const char *name, uint64_t done, uint64_t total);

/* Before anything else is written. */
void progress_clear(struct progress *progress);
