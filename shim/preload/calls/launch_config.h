/* Reads CUDA's ways to describe a launch. CUDA 12 and 13 lay these structures out alike. */
#pragma once

#include <cuda.h>
#include <driver_types.h>

#include "policy/rules/launch.h"

/* The runtime's launch attributes have the same layout and numbers as the driver's. */
static inline void launch_take_attributes(struct launch *launch,
                                          const CUlaunchAttribute *attributes, unsigned int count)
{
    for (unsigned int i = 0; attributes && i < count; i++) {
        const CUlaunchAttributeValue *value = &attributes[i].value;
        launch_modes_take(&launch->modes, attributes[i].id, value);
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch->cooperative = value->cooperative != 0;
        else if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            launch->dependent = value->programmaticStreamSerializationAllowed != 0;
        else if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            launch->cluster =
                (struct extent){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
        else if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION)
            launch->preferred_cluster =
                (struct extent){value->preferredClusterDim.x, value->preferredClusterDim.y,
                                value->preferredClusterDim.z};
    }
}

static inline struct launch runtime_launch(dim3 grid, dim3 block, size_t shared)
{
    return (struct launch){
        .grid = {grid.x, grid.y, grid.z}, .block = {block.x, block.y, block.z}, .shared = shared};
}

static inline struct launch runtime_launch_of_config(const cudaLaunchConfig_t *config)
{
    _Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "one layout");
    struct launch launch =
        runtime_launch(config->gridDim, config->blockDim, config->dynamicSmemBytes);
    launch_take_attributes(&launch, (const CUlaunchAttribute *)config->attrs, config->numAttrs);
    return launch;
}
