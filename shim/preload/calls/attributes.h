/* Kernel attributes that the program sets, and the one that --repair sets for it. */
#pragma once

#include "shim/preload/calls/sight.h"

struct attribute_call {
    struct call call;
    const void *handle;
    CUfunction_attribute attribute;
    int value;
    int32_t device; /* DEVICE_UNSURE for the current one */
};

bool attribute_before(struct attribute_call *call);
CUresult attribute_after(struct attribute_call *call, CUresult status);

/* Opts the kernel in to the shared memory that this launch needs, if the device has the room. */
void attributes_repair(const struct world *world, struct sight *sight, const struct launch *launch);

/* Adds to a shared-memory-opt-in verdict who lowered the limit, if someone did. */
void attributes_name_setter(struct loaded_kernel *kernel, const struct kernel_facts *facts,
                            struct verdicts *verdicts);
