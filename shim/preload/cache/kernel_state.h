/* What one thread knows of one kernel on one GPU. Only that thread touches it. */
#pragma once

#include "policy/rules/envelope.h"
#include "shim/preload/cache/last_launch.h"
#include "shim/preload/registry/handles.h"

struct kernel_state {
    const void *handle;
    int32_t device;
    struct handle_info info;
    bool skips_code;        /* no rule needs its image, so that is not unpacked */
    bool first_launch_done; /* the rules on its code have run, and have set the next two */
    bool checks_pointers;
    bool is_in_background;      /* its library may have been closed, so its bytes are not read */
    bool awaits_compiler;       /* for some judged device; see kernel_estimates.h */
    int32_t refusal;            /* what every launch of it must be refused with, or 0 */
    bool has_run;               /* kernel_history_note() has been told so */
    bool was_refused;           /* likewise */
    uint64_t attribute_changes; /* the kernel's count at the last thread_refresh_kernel() */
    CUcontext shares_locks_in;  /* where lock_table_share() last did its work */
    struct envelope envelope;   /* empty until the driver has accepted a clean launch */
    struct last_launch last;
    size_t judged_count;
    struct kernel_code code[]; /* for each judged_device_at() */
};

/* Asks the driver and reads the module. NULL if the handle is unknown, or memory ran out. */
struct kernel_state *kernel_state_open(const struct process_state *process, const void *handle,
                                       int32_t device, const void *caller);

/* A copy for another thread, without the last launch. NULL if memory ran out. */
struct kernel_state *kernel_state_copy(const struct kernel_state *state);
void kernel_state_close(struct kernel_state *state);

/* The kernel as a function of the current context. */
CUresult kernel_state_function(const struct driver *driver, const struct kernel_state *state,
                               CUfunction *function);

/* The case to put to the kernel judge, for judged_device_at(index). */
struct kernel_case kernel_state_case(const struct process_state *process,
                                     const struct kernel_state *state, size_t index);

/* Reads the attributes that a program can set again. */
void kernel_state_read_attributes(const struct process_state *process, struct kernel_state *state);
