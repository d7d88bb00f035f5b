#include "shim/dryrun/driver/launch.h"

#include "policy/rules/launch_judge.h"
#include "shim/common/driver/packed_arguments.h"
#include "shim/dryrun/common/trouble.h"
#include "shim/dryrun/driver/contents.h"
#include "shim/dryrun/driver/function.h"

static void apply(struct launch *launch, CUlaunchAttributeID id,
                  const CUlaunchAttributeValue *value)
{
    launch_modes_take(&launch->modes, id, value);
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        launch->cooperative = value->cooperative;
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        launch->cluster =
            (struct extent){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    if (id == CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION)
        launch->preferred_cluster =
            (struct extent){value->preferredClusterDim.x, value->preferredClusterDim.y,
                            value->preferredClusterDim.z};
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

static CUresult check(struct function *function, const struct launch *shape, bool in_graph,
                      void **arguments, void **extra)
{
    if ((arguments && extra) || (function->code->parameter_count && !arguments && !extra))
        return CUDA_ERROR_INVALID_VALUE;
    struct launch launch = *shape;
    launch_take_buffer(&launch, extra);
    static atomic_bool said;
    if (launch.modes.unknown)
        trouble_once(&said, "launch attribute %d, or its value, is newer than cuvet knows",
                     launch.modes.unknown);
    if (function->accepted_in == settings_epoch() && launch_equal(&function->accepted, &launch))
        return CUDA_SUCCESS;
    const struct program program = function_program(function);
    const struct kernel_facts facts = program_facts(&program);
    struct verdicts *verdicts = driver_verdicts();
    launch_judge_at(program.gpu->profile, &facts, &launch,
                    in_graph ? &LAUNCH_IN_GRAPH : &LAUNCH_ANYWHERE, verdicts);
    const CUresult status = (CUresult)verdicts_status(verdicts);
    function->accepted = launch;
    function->accepted_in = status || in_graph ? 0 : settings_epoch();
    return status;
}

CUresult launch_check(struct function *function, const struct launch *shape, void **arguments,
                      void **extra)
{
    return check(function, shape, false, arguments, extra);
}

void launch_run(const struct function *function, void *const *arguments, void *const *extra)
{
    context_grow_stack(function->module->context, function->code->facts.local_bytes);
    contents_expose_arguments(function, arguments, extra);
    contents_kernel_ran();
}

static CUresult judge_node(const CUDA_KERNEL_NODE_PARAMS_v3 *node,
                           const struct launch_attributes *attributes, bool to_run,
                           struct function **function)
{
    struct launch launch = SHAPE_OF(node);
    launch.graph_node = !to_run;
    /* One that was never set is zeros, and must not count as newer than cuvet. */
    static const CUlaunchAttributeValue unset;
    for (size_t id = 0; attributes && id < COUNT_OF(attributes->values); id++) {
        if (id <= LAST_LAUNCH_ATTRIBUTE ||
            memcmp(attributes->values[id].pad, unset.pad, sizeof unset.pad) != 0)
            apply(&launch, (CUlaunchAttributeID)id, &attributes->values[id]);
    }
    struct context *context = NULL;
    return require(node->func || node->kern)
               ?: (!node->func && node->ctx ? context_find(node->ctx, &context) : CUDA_SUCCESS)
               ?: function_resolve((void *)node->func ?: (void *)node->kern, context, function)
               ?: check(*function, &launch, to_run, node->kernelParams, node->extra);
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
