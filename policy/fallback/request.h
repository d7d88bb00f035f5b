/* What the PTX rewriter is asked to do. */
#pragma once

#include "policy/base/base.h"

struct fallback;

struct fallback_request {
    int32_t arch;            /* lower what this compute capability lacks, and target it */
    int64_t max_ptx_version; /* the newest that the driver compiles (84), or UNKNOWN */
    bool force;              /* also lower every atomic that has a compare-and-swap form */

    /*
     * A newer GPU will run it, on which a programmatic dependent launch starts a kernel early. PTX
     * that waits for the kernel ahead then keeps that wait, and the .target that the wait needs.
     */
    bool may_start_early;

    /* For one of several linked files: what fallback_judge_linked() said of them all, or NULL. */
    const struct fallback *whole;
};
