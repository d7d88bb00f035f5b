/* One thread's view of one kernel on one GPU. Only that thread touches it. */
#pragma once

#include "policy/rules/envelope.h"
#include "shim/preload/calls/handles.h"
#include "shim/preload/calls/thread.h"

struct sight {
    int32_t device;
    bool checks_pointers;
    struct envelope envelope; /* empty until the driver has accepted a clean launch */
    const void *handle;
    struct meaning meaning;
    const struct code_kernel *code; /* what this GPU runs, or NULL */
    bool reviewed;
    bool has_run;     /* the census has been told so */
    bool was_refused; /* likewise */
    int32_t refusal;  /* what every launch of it must be refused with, or 0 */
    uint64_t epoch;   /* of kernel attributes, when the facts were read */
    struct memo memo;
    size_t judged_count;
    struct kernel_facts facts[]; /* one for each of world_judged() */
};

/* Raised whenever the program sets an attribute of any kernel. */
extern _Atomic uint64_t attribute_epoch;

/*
 * The thread's sight of the handle, asking the driver the first time. NULL if the driver does not
 * know the handle, or memory ran out. It is good until the next thread_get().
 */
struct sight *sight_get(const struct world *world, struct thread *thread, const void *handle,
                        int32_t device, const void *caller);

/* Reads again what the program can set. */
void sight_refresh(const struct world *world, struct sight *sight);

void sight_close(struct sight *sight);

/* The entry that this device runs, or was lowered from; or NULL. */
const struct code_entry *sight_entry(const struct loaded_module *module,
                                     const struct device *device, enum device_role role);
