#include "shim/dryrun/driver/launch.h"

#include "shim/dryrun/driver/capture.h"
#include "shim/dryrun/driver/function.h"

static void apply(struct launch *launch, CUlaunchAttributeID id,
                  const CUlaunchAttributeValue *value)
{
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        launch->cooperative = value->cooperative;
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        launch->cluster =
            (struct extent){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
}

#define SHAPE_OF(from)                                                                             \
    {.grid = {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                               \
     .block = {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                           \
     .shared = (from)->sharedMemBytes}

struct launch launch_of_config(const CUlaunchConfig *config)
{
    struct launch launch = SHAPE_OF(config);
    for (size_t i = 0; config->attrs && i < config->numAttrs; i++)
        apply(&launch, config->attrs[i].id, &config->attrs[i].value);
    return launch;
}

static CUresult judge(struct function *function, const struct launch *launch, void **arguments,
                      void **extra)
{
    if ((arguments && extra) || (function->code->parameter_count && !arguments && !extra))
        return CUDA_ERROR_INVALID_VALUE;
    if (function->accepted_in == settings_epoch() && launch_equal(&function->accepted, launch))
        return CUDA_SUCCESS;
    const struct program program = function_program(function);
    const struct kernel_facts facts = program_facts(&program);
    struct verdicts *verdicts = driver_verdicts();
    launch_judge(program.gpu->profile, &facts, launch, verdicts);
    const CUresult status = (CUresult)verdicts_status(verdicts);
    function->accepted = *launch;
    function->accepted_in = status ? 0 : settings_epoch();
    return status;
}

static CUresult judge_node(const CUDA_KERNEL_NODE_PARAMS_v3 *node,
                           const struct launch_attributes *attributes, bool to_run,
                           struct function **function)
{
    struct launch launch = SHAPE_OF(node);
    launch.graph_node = !to_run;
    for (size_t id = 0; attributes && id < COUNT_OF(attributes->values); id++)
        apply(&launch, (CUlaunchAttributeID)id, &attributes->values[id]);
    struct context *context = NULL;
    return require(node->func || node->kern)
               ?: (!node->func && node->ctx ? context_find(node->ctx, &context) : CUDA_SUCCESS)
               ?: function_resolve((void *)node->func ?: (void *)node->kern, context, function)
               ?: judge(*function, &launch, node->kernelParams, node->extra);
}

CUresult launch_check_node(const CUDA_KERNEL_NODE_PARAMS_v3 *node,
                           const struct launch_attributes *attributes, struct function **function)
{
    return judge_node(node, attributes, false, function);
}

CUresult launch_check_runnable(const CUDA_KERNEL_NODE_PARAMS_v3 *node,
                               const struct launch_attributes *attributes)
{
    struct function *function;
    return judge_node(node, attributes, true, &function);
}

static CUresult capture_launch(struct stream *stream, const CUlaunchConfig *config,
                               struct function *function, void **arguments, void **extra)
{
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
                              .kernel = {(CUfunction)function, config->gridDimX, config->gridDimY,
                                         config->gridDimZ, config->blockDimX, config->blockDimY,
                                         config->blockDimZ, config->sharedMemBytes, arguments,
                                         extra, NULL, NULL}};
    struct launch_attributes *attributes = NULL;
    const struct launch launch = launch_of_config(config);
    CUresult status = judge(function, &launch, arguments, extra);
    for (size_t i = 0; !status && i < config->numAttrs; i++)
        status = attributes_set(&attributes, config->attrs[i].id, &config->attrs[i].value);
    status = capture_add(stream, status, &work, attributes);
    free(attributes);
    return status;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction handle, void **arguments,
                          void **extra)
{
    LOCKED;
    struct stream *stream;
    struct function *function;
    const CUresult status = require(config && (config->attrs || !config->numAttrs))
                                ?: stream_find(config->hStream, &stream)
                                ?: function_resolve(handle, stream->context, &function);
    if (status || function->module->context != stream->context)
        return status ?: CUDA_ERROR_INVALID_HANDLE;
    if (capture_of(stream))
        return capture_launch(stream, config, function, arguments, extra);
    const struct launch launch = launch_of_config(config);
    return capture_forbid_on(stream) ?: judge(function, &launch, arguments, extra);
}

CUresult cuLaunchKernel(CUfunction handle, unsigned int grid_x, unsigned int grid_y,
                        unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                        unsigned int block_z, unsigned int shared, CUstream stream,
                        void **arguments, void **extra)
{
    const CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x, block_y,
                                   block_z, shared, stream, NULL,    0};
    return cuLaunchKernelEx(&config, handle, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction handle, unsigned int grid_x, unsigned int grid_y,
                                   unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                                   unsigned int block_z, unsigned int shared, CUstream stream,
                                   void **arguments)
{
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    const CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x,      block_y,
                                   block_z, shared, stream, &cooperative, 1};
    return cuLaunchKernelEx(&config, handle, arguments, NULL);
}

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *launches, unsigned int count,
                                              unsigned int flags)
{
    CUresult status = require(launches && count && flags < 4);
    for (const CUDA_LAUNCH_PARAMS *one = launches; !status && one < launches + count; one++)
        status = require(one->hStream)
                     ?: cuLaunchCooperativeKernel(one->function, one->gridDimX, one->gridDimY,
                                                  one->gridDimZ, one->blockDimX, one->blockDimY,
                                                  one->blockDimZ, one->sharedMemBytes, one->hStream,
                                                  one->kernelParams);
    return status;
}
