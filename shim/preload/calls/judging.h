/* Turns verdicts into findings for the log, and applies --on-violation to them. */
#pragma once

#include "shim/preload/cache/last_launch.h"
#include "shim/preload/registry/process_state.h"

/* What a verdict is about. All but `api` may be NULL. */
struct subject {
    const char *api;
    const char *symbol;
    const char *object;
    const struct launch *launch;
    struct last_launch *last; /* collects the findings */
    bool too_late;            /* the call has been made, so it cannot be blocked */
    const char *source;       /* of the kernel */
    const char *driver_log;
    struct suspect_list suspects;
    const struct frame *stack; /* in place of the calling thread's */
    size_t stack_depth;
};

/*
 * Returns the code with which cuvet must refuse the call, or 0: what a simulated device refuses,
 * and what --on-violation block stops. Does not return if --on-violation abort applies.
 */
int32_t judging_log(const struct subject *subject, struct judged_device judged,
                    const struct verdict *verdict);

/* Logs each of them, and returns the first refusal. */
int32_t judging_log_all(const struct subject *subject, struct judged_device judged,
                        const struct verdicts *verdicts);

/* Adds the verdicts of judged_device_at()'s device of this index to an empty list. */
typedef void judge_function(void *about, size_t index, struct judged_device judged,
                            struct verdicts *verdicts);

/*
 * Judges a call on the first `count` of this GPU's judged devices, and returns the first refusal.
 * What the running device would refuse is not logged yet: refusal_explain() does that if the driver
 * agrees. Nor is it logged for a target that has the same limit.
 */
int32_t judging_before_call(const struct process_state *process, const struct subject *subject,
                            int32_t gpu, size_t count, judge_function *judge, void *about);

/* Whether a graph has accepted a node that, as a finding says, it cannot run. */
bool judging_saw_late_node(void);

/* An `unchecked` note that concerns no one device or kernel. */
void judging_log_unchecked(const char *api, const char *format, ...) PRINTF_LIKE(2, 3);
