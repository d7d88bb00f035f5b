/* The runtime's ways to describe a launch. CUDA 12 and 13 lay these structures out alike. */
#pragma once

#include <driver_types.h>

#include "shim/preload/calls/launch_call.h"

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
