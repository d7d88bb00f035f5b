/* The calls that launch a kernel, into a stream or into its capture. */
#include "policy/rules/launch_judge.h"
#include "shim/dryrun/driver/capture.h"
#include "shim/dryrun/driver/function.h"
#include "shim/dryrun/driver/launch.h"

/* What launch_check() cannot know: the stream's share of the device, and the free memory. */
static CUresult check_place(const struct stream *stream, struct function *function,
                            const struct launch *launch, bool runs_now)
{
    const struct context *green = launch->cooperative ? stream_green(stream) : NULL;
    const bool grows_stack = runs_now && function->code->facts.local_bytes >
                                             (int64_t)stream->context->limits[CU_LIMIT_STACK_SIZE];
    if (!green && !grows_stack)
        return CUDA_SUCCESS;
    struct launch_place place = LAUNCH_ANYWHERE;
    place.sm_count = green ? green->green_sms : UNKNOWN;
    place.free_memory = grows_stack ? context_room_for_stacks(stream->context) : UNKNOWN;
    const struct program program = function_program(function);
    const struct kernel_facts facts = program_facts(&program);
    struct verdicts *verdicts = driver_verdicts();
    launch_judge_at(program.gpu->profile, &facts, launch, &place, verdicts);
    return (CUresult)verdicts_status(verdicts);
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
    CUresult status = launch_check(function, &launch, arguments, extra)
                          ?: check_place(stream, function, &launch, false);
    for (size_t i = 0; !status && i < config->numAttrs; i++)
        status = attributes_set(&attributes, config->attrs[i].id, &config->attrs[i].value);
    status = capture_add(stream, status, &work, attributes);
    free(attributes);
    return status;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction handle, void **arguments,
                          void **extra)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    struct function *function;
    CUresult status = require(config && (config->attrs || !config->numAttrs))
                                ?: stream_find(config->hStream, &stream)
                                ?: function_resolve(handle, stream->context, &function);
    if (status || function->module->context != stream->context)
        return status ?: CUDA_ERROR_INVALID_HANDLE;
    if (capture_of(stream))
        return capture_launch(stream, config, function, arguments, extra);
    const struct launch launch = launch_of_config(config);
    status = capture_forbid_on(stream) ?: launch_check(function, &launch, arguments, extra) ?: check_place(stream, function, &launch, true);
    if (!status)
        launch_run(function, arguments, extra);
    return status;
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
