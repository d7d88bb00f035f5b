/* cuCtxSetLimit. */
#pragma once

#include "shim/preload/base/call.h"

struct limit_call {
    struct call call;
    CUlimit limit;
    uint64_t value;
    int64_t free_memory;
};

enum answer limit_before(struct limit_call *call);
CUresult limit_after(struct limit_call *call, CUresult status);
