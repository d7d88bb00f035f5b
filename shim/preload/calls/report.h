/* From verdicts to the journal, and from there to what --on-violation asks for. */
#pragma once

#include "shim/preload/calls/memo.h"
#include "shim/preload/calls/world.h"

/* What a verdict is about. All but `api` may be NULL. */
struct subject {
    const char *api;
    const char *symbol;
    const char *object;
    const struct launch *launch;
    struct memo *memo; /* collects the entries */
    bool too_late;     /* the call has been made, so it cannot be blocked */
};

/*
 * Returns the code with which cuvet must refuse the call, or 0: what a simulated device refuses,
 * and what --on-violation block stops. Does not return if --on-violation abort applies.
 */
int32_t report_verdict(const struct subject *subject, struct judged judged,
                       const struct verdict *verdict);

/* Each of them; the first refusal. */
int32_t report_verdicts(const struct subject *subject, struct judged judged,
                        const struct verdicts *verdicts);

/* Adds the verdicts of world_judged()'s device of this index to an empty list. */
typedef void judging(void *about, size_t index, struct judged judged, struct verdicts *verdicts);

/*
 * Before a call: judges it on the first `count` devices that stand for this GPU, reports what does
 * not wait for the driver's answer, and returns the first refusal. On the running device the driver
 * is the judge of all that it can refuse. A target is not blamed for what breaks the running device
 * in the same way.
 */
int32_t report_early(const struct world *world, const struct subject *subject, int32_t gpu,
                     size_t count, judging *judge, void *about);

/* After the driver refused a call: the verdicts, if any, that say why; else `unexplained-failure`.
 */
void report_refusal(const struct world *world, const struct subject *subject, struct judged judged,
                    const struct verdicts *verdicts, int32_t status);

/* An `unchecked` note that concerns no one device or kernel. */
void report_unchecked(const char *api, const char *format, ...) PRINTF_LIKE(2, 3);
