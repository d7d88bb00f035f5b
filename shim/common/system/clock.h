/* Time in milliseconds. */
#pragma once

#include <time.h>

#include "policy/base/base.h"

static inline int64_t clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
