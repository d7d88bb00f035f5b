/* Rewrites PTX for a device that lacks some of what it uses. The same input gives the same bytes.
 */
#pragma once

#include "policy/code/common/image.h"
#include "policy/device/device.h"
#include "policy/fallback/request.h"
#include "policy/rules/rule.h"

struct fallback_kernel {
    char *symbol;
    uint32_t lowered; /* instructions replaced, in it and its callees */
    char refused[96]; /* the instruction that cannot be lowered soundly; empty if it runs */
};

/* A refused kernel is left out of the PTX, so that looking it up fails and nothing wrong runs. */
struct fallback {
    struct text ptx;
    int32_t ptx_version;
    struct code_target target;       /* never above the input's */
    struct fallback_kernel *kernels; /* all of the input's, sorted by symbol */
    size_t kernel_count;
};

/* On failure, which malformed PTX is, there is nothing to close. */
bool fallback_lower(struct span ptx, const struct fallback_request *request, struct fallback *out,
                    struct error *error);
void fallback_close(struct fallback *fallback);

/* NULL if the input had no such kernel. */
const struct fallback_kernel *fallback_kernel(const struct fallback *fallback, const char *symbol);

/* feature-unsupported, for a kernel's `refused`; or, given NULL, for one that has no PTX. */
void fallback_judge_refusal(const char *instruction, int32_t arch, struct verdicts *verdicts);

/* The module's PTX entry that is best to lower from for this device, or NULL if it has none. */
const struct code_entry *fallback_source(const struct code_module *module, int32_t arch);

/* Whether fallback_lower() would keep this kernel, read from PTX for `built_for`. */
bool fallback_would_run(const struct kernel_behaviour *kernel, struct code_target built_for,
                        int32_t arch);
