/*
 * The Launch rules. A rule that needs an UNKNOWN number gives `unchecked`, unless the launch is
 * safe whatever that number is.
 */
#pragma once

#include "policy/rules/launch.h"

void launch_judge(const struct device *device, const struct kernel_facts *kernel,
                  const struct launch *launch, struct verdicts *verdicts);

/* The limits that every possible launch of this kernel would break. */
void launch_judge_kernel(const struct device *device, const struct kernel_facts *kernel,
                         struct verdicts *verdicts);

/* launch_judge(), for a caller that knows more than the device. */
void launch_judge_at(const struct device *device, const struct kernel_facts *kernel,
                     const struct launch *launch, const struct launch_place *place,
                     struct verdicts *verdicts);
