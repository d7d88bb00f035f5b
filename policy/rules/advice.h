/* The Advice notes on launches that work. ptx-jit is in code.h, atomic-scope in behaviour.h. */
#pragma once

#include "policy/code/common/image.h"
#include "policy/rules/launch.h"

/* partial-warp, low-occupancy and idle-multiprocessors. */
void advice_judge_launch(const struct device *device, const struct kernel_facts *kernel,
                         const struct launch *launch, struct verdicts *verdicts);

/* grid-headroom: `least` holds the smallest of each dimension over the kernel's launches. */
void advice_judge_growth(const struct device *device, struct extent least, struct extent grid,
                         struct verdicts *verdicts);

/* slow-fp64. */
void advice_judge_fp64(const struct device *device, const struct kernel_behaviour *kernel,
                       struct verdicts *verdicts);
