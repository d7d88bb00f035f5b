/* The numbers of a kernel that decide whether a launch fits, from the driver or from an image. */
#pragma once

#include "policy/base/base.h"

struct extent {
    uint32_t x, y, z;
};

struct kernel_facts {
    int64_t registers;              /* per thread; UNKNOWN for PTX, as are the next two */
    int64_t static_shared;          /* bytes declared, without the part that the system reserves */
    int64_t local_bytes;            /* a thread's stack */
    int64_t constant_bytes;         /* the module's __constant__ data */
    int64_t parameter_bytes;        /* without tail padding */
    int64_t max_threads;            /* __launch_bounds__, or 0 */
    int64_t max_cluster;            /* the third argument of __launch_bounds__, or 0 */
    struct extent required_block;   /* .reqntid, or zeros */
    struct extent required_cluster; /* __cluster_dims__, or zeros */
    bool needs_cluster;             /* must be launched with a cluster shape, given or not */
    bool blocks_are_clusters;       /* __block_size__: the grid counts clusters */
    bool is_estimate; /* the first three are from a PTX compiler other than the driver's own */

    /* What the program has set. In an image: UNKNOWN, which means the default, and false. */
    int64_t dynamic_shared_limit;
    bool large_clusters_allowed;
};

static inline struct kernel_facts kernel_facts_unknown(void)
{
    return (struct kernel_facts){.registers = UNKNOWN,
                                 .static_shared = UNKNOWN,
                                 .local_bytes = UNKNOWN,
                                 .constant_bytes = UNKNOWN,
                                 .parameter_bytes = UNKNOWN,
                                 .dynamic_shared_limit = UNKNOWN};
}

/* The numbers that only a compiler knows of PTX. */
static inline void kernel_facts_take_usage(struct kernel_facts *facts,
                                           const struct kernel_facts *compiled)
{
    facts->registers = compiled->registers;
    facts->static_shared = compiled->static_shared;
    facts->local_bytes = compiled->local_bytes;
    facts->is_estimate = compiled->is_estimate;
}
