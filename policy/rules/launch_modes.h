/* A launch may set limits for itself that are otherwise the kernel's. */
#pragma once

#include "policy/rules/launch.h"

/* Changes copies of the device and of the kernel's facts to those that hold for this launch. */
void launch_modes_apply(const struct launch *launch, struct device *device,
                        struct kernel_facts *kernel);
