#include "shim/dryrun/driver/graph_memory.h"

#define ATTRIBUTE(name) CU_GRAPH_MEM_ATTR_##name

/* As in a driver, what is freed still counts, as used and as reserved, until it is trimmed. */
void graph_memory_count(struct gpu *gpu, uint64_t size, bool allocated)
{
    gpu->graph_memory_live += allocated ? size : -size;
    for (size_t i = 0; i < COUNT_OF(gpu->graph_memory); i++)
        if (gpu->graph_memory[i] < gpu->graph_memory_live)
            gpu->graph_memory[i] = gpu->graph_memory_live;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status =
        gpu_find(device, &gpu) ?: require(value && attribute < COUNT_OF(gpu->graph_memory));
    if (!status)
        memcpy(value, &gpu->graph_memory[attribute], sizeof *gpu->graph_memory);
    return status;
}

/* Only the two high-water marks can be set, and only to 0. */
CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const bool is_used = attribute == ATTRIBUTE(USED_MEM_HIGH);
    const CUresult status = gpu_find(device, &gpu)
                                ?: require(is_used || attribute == ATTRIBUTE(RESERVED_MEM_HIGH))
                                ?: require(value && *(const uint64_t *)value == 0);
    if (!status)
        gpu->graph_memory[attribute] = gpu->graph_memory[is_used ? ATTRIBUTE(USED_MEM_CURRENT)
                                                                 : ATTRIBUTE(RESERVED_MEM_CURRENT)];
    return status;
}

CUresult cuDeviceGraphMemTrim(CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status = gpu_find(device, &gpu);
    if (status)
        return status;
    gpu->graph_memory[ATTRIBUTE(USED_MEM_CURRENT)] = gpu->graph_memory_live;
    gpu->graph_memory[ATTRIBUTE(RESERVED_MEM_CURRENT)] = gpu->graph_memory_live;
    return CUDA_SUCCESS;
}
