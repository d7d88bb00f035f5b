/*
 * A call into a CUDA runtime. The driver hooks below it judge nearly all of it. What is left here
 * is what the runtime refuses by itself.
 */
#pragma once

#include "shim/preload/base/call.h"

COLD void runtime_explain(const struct runtime_call *call, int32_t status);

/* Only the outermost runtime hook watches the call. */
static inline void runtime_before(struct runtime_call *call)
{
    if (!calls_in_progress.runtime && !calls_in_progress.in_hook)
        calls_in_progress.runtime = call;
}

static inline void runtime_after(const struct runtime_call *call, int32_t status)
{
    if (calls_in_progress.runtime != call)
        return;
    if (status && call->progress != RUNTIME_JUDGED)
        runtime_explain(call, status);
    calls_in_progress.runtime = NULL;
}
