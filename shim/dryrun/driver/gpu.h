/* The devices of the dry run, and the driver's own start. */
#pragma once

#include "policy/rules/rule.h"
#include "shim/common/driver/standin.h"
#include "shim/dryrun/driver/object.h"

struct gpu {
    CUdevice ordinal;
    int32_t index;                /* among the machine's devices, visible or not */
    const struct device *profile; /* what calls are judged by: a placeholder refuses nothing */
    struct device shown;          /* what queries answer: no field is UNKNOWN */
    uint64_t used, peak;          /* bytes of device memory, with the overhead */
    uint64_t overhead;            /* the estimate for its contexts and their code */
    uint64_t graph_memory[CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH + 1]; /* by attribute */
    uint64_t graph_memory_live;
    struct context *primary;
    struct pool *default_pool;
    struct weak current_pool;
};

/* CUDA_ERROR_NOT_INITIALIZED before cuInit, and in the child of a process that had called it. */
CUresult driver_ready(void);
int32_t standin_version(void);

/* An empty list, valid until the next call. It is too large for the program's stack. */
struct verdicts *driver_verdicts(void);

int32_t gpu_count(void);
CUresult gpu_find(CUdevice ordinal, struct gpu **gpu);
int32_t gpu_bus(int32_t index);
bool gpu_reaches(const struct gpu *from, const struct gpu *to);

/* The GPU that a location names, or NULL for the host. */
CUresult gpu_at(CUmemLocation location, struct gpu **gpu);

/* For the EXACT() form of a query. */
static inline CUresult require_known(int64_t value)
{
    return known(value) ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}
