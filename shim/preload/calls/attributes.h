/* Kernel attributes that the program sets. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/cache/kernel_state.h"

struct attribute_call {
    struct call call;
    const void *handle;
    CUfunction_attribute attribute;
    int value;
    int32_t device; /* DEVICE_UNKNOWN for the current one */
};

enum answer attribute_before(struct attribute_call *call);
CUresult attribute_after(struct attribute_call *call, CUresult status);

/* Adds to a shared-memory-opt-in verdict who lowered the limit, if someone did. */
void attributes_name_setter(struct loaded_kernel *kernel, const struct kernel_facts *facts,
                            struct verdicts *verdicts);
