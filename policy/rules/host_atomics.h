/* Which atomics a link to the CPU makes atomic, where it does so only for some. */
#pragma once

#include "policy/code/common/image.h"
#include "policy/device/device.h"

/* 1, 0 or UNKNOWN, for an atomic on mapped host memory. */
int64_t host_atomic_is_native(const struct device *device, const struct atomic_use *atomic);
