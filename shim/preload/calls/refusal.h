/* Says why the driver refused a call. */
#pragma once

#include "shim/preload/calls/judging.h"

/* Logs the verdicts that explain `status`, or else `unexplained-failure`. `verdicts` may be NULL.
 */
void refusal_explain(const struct process_state *process, const struct subject *subject,
                     struct judged_device judged, const struct verdicts *verdicts, int32_t status);
