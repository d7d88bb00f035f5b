/* What --fallback could do for a kernel, answered without running the PTX rewriter. */
#pragma once

#include "policy/code/common/image.h"
#include "policy/device/device.h"
#include "policy/rules/rule.h"

/* feature-unsupported, for an instruction that the rewriter refused; NULL if there is no PTX. */
void fallback_judge_refusal(const char *instruction, int32_t arch, struct verdicts *verdicts);

/* The module's PTX entry that is best to lower from for this device, or NULL if it has none. */
const struct code_entry *fallback_source(const struct code_module *module, int32_t arch);

/* The same, or for a program built with -rdc, the PTX of all its files together. */
const struct code_entry *fallback_whole_source(const struct code_module *module, int32_t arch);

/* Whether fallback_lower() would keep this kernel, read from PTX for `built_for`. */
bool fallback_would_run(const struct kernel_behaviour *kernel, struct code_target built_for,
                        const struct device *device);
