/* The limits that a program sets with cudaDeviceSetLimit. */
#pragma once

#include "policy/device/device.h"
#include "policy/rules/rule.h"

/* `limit` is a CUlimit. `free_memory` is UNKNOWN unless the driver has said that it has too little.
 */
void context_limit_judge(const struct device *device, int32_t limit, uint64_t value,
                         int64_t free_memory, struct verdicts *verdicts);
