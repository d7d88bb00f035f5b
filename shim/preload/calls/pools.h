/* Memory pools. */
#pragma once

#include "shim/preload/calls/device_call.h"

/* For a call that gets or makes a pool of `call->device`. device_call_after() follows. */
enum answer pool_before(struct device_call *call);

/* For that, and for a stream-ordered allocation. */
void pool_judge(const struct call *call, struct judged_device judged, struct verdicts *verdicts);
