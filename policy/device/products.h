/* The GPUs that have a built-in profile. */
#pragma once

#include "policy/base/base.h"

enum stated_flag {
    NOT_STATED,
    NO,
    YES
};

/* A Multi-Instance GPU profile, as `nvidia-smi mig -lgip` lists it. */
struct mig_slice {
    const char *name;
    int64_t sm_count;
    int64_t total_memory;
};

/* A member that a row leaves out is what the compute capability implies, or unknown. */
struct product {
    const char *id;
    const char *name; /* part of each finding's id, so it can never change */
    /* What drivers and people also call it, without the brand. Products may share one. */
    const char *other_names[6];
    int32_t arch;
    int64_t sm_count;
    int64_t total_memory;
    int64_t opt_in_cluster;
    int64_t copy_engines;
    enum stated_flag host_native_atomics;
    enum stated_flag host_pointer_for_registered;
    enum stated_flag concurrent_managed;
    enum stated_flag pageable_access;
    enum stated_flag direct_managed;
    enum stated_flag memory_pools;
    enum stated_flag cooperative_launch;
    const struct mig_slice *slices; /* ends with an empty one; may be NULL */
};

extern const struct product products[];
extern const size_t product_count;
