/* What a kernel's code says of it, whatever the launch: the Code and Atomics rules. */
#pragma once

#include "shim/preload/calls/report.h"
#include "shim/preload/calls/sight.h"

/* At a kernel's first launch. Sets the sight's `refusal` and `checks_pointers`. */
void review_kernel(const struct world *world, struct sight *sight, const char *api);

/* Why this device cannot load the module, and what stands in the way. `symbol` may be NULL. */
void review_missing(struct loaded_module *module, const struct device *device, const char *symbol,
                    struct verdicts *verdicts);
