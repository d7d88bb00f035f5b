/* Rewrites PTX for a device that lacks some of what it uses. The same input gives the same bytes.
 */
#pragma once

#include "policy/code/common/image.h"
#include "policy/fallback/request.h"
#include "policy/rules/fallback_support.h"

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

/* Fails on malformed PTX. On failure there is nothing to close. */
bool fallback_lower(struct span ptx, const struct fallback_request *request, struct fallback *out,
                    struct error *error);
void fallback_close(struct fallback *fallback);

/* NULL if the input had no such kernel. */
const struct fallback_kernel *fallback_kernel(const struct fallback *fallback, const char *symbol);
