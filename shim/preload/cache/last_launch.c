#include "shim/preload/cache/last_launch.h"

#include "policy/base/array.h"
#include "shim/preload/log/folding.h"

void last_launch_begin(struct last_launch *last, const struct launch *launch)
{
    *last = (struct last_launch){
        .valid = true, .launch = *launch, .findings = last->findings, .capacity = last->capacity};
}

void last_launch_close(struct last_launch *last)
{
    free(last->findings);
    *last = (struct last_launch){0};
}

void last_launch_add(struct last_launch *last, struct logged_finding *finding)
{
    if (!last)
        return;
    if (ARRAY_RESERVE(last->findings, last->capacity, last->count + 1))
        last->findings[last->count++] = finding;
    else
        last->valid = false;
}

void last_launch_repeat(const struct last_launch *last, size_t first, size_t end)
{
    folding_begin();
    for (size_t i = first; i < end; i++)
        log_repeat(last->findings[i]);
    folding_end();
}
