/* Launches, and kernel nodes of graphs. */
#include "hooks/hook.h"
#include "shim/live/launch_call.h"

#define VET_FIRST(launch, forward)                                                                 \
    (launch_before(&(launch)) ? launch_after(&(launch), (forward)) : (launch).call.refusal)

/* The arguments after `forward` are the stream, the parameters and the extra ones. */
#define LAUNCH(function, shape, forward, ...)                                                      \
    ({                                                                                             \
        const enum passage passage = launch_enter_short((function), &(shape));                     \
        CUresult status = passage ? (forward) : CUDA_SUCCESS;                                      \
        if (!passage || !launch_leave_short(passage, (function), &(shape), status)) {              \
            struct launch_call call = {made, (function), (shape), __VA_ARGS__, NULL};              \
            status = passage ? launch_finish(&call, passage, status) : VET_FIRST(call, forward);   \
        }                                                                                          \
        status;                                                                                    \
    })

CUresult on_launch(CUfunction function, unsigned int gx, unsigned int gy, unsigned int gz,
                   unsigned int bx, unsigned int by, unsigned int bz, unsigned int shared,
                   CUstream stream, void **parameters, void **extra)
{
    DRIVER_HOOK(on_launch);
    const struct launch shape = {{gx, gy, gz}, {bx, by, bz}, .shared = shared};
    return LAUNCH(function, shape,
                  real(function, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra), stream,
                  parameters, extra);
}

CUresult on_launch_cooperative(CUfunction function, unsigned int gx, unsigned int gy,
                               unsigned int gz, unsigned int bx, unsigned int by, unsigned int bz,
                               unsigned int shared, CUstream stream, void **parameters)
{
    DRIVER_HOOK(on_launch_cooperative);
    const struct launch shape = {{gx, gy, gz}, {bx, by, bz}, .cooperative = true, .shared = shared};
    return LAUNCH(function, shape,
                  real(function, gx, gy, gz, bx, by, bz, shared, stream, parameters), stream,
                  parameters, NULL);
}

/* Launch configurations and every version of a node's parameters name these members alike. */
#define SHAPE_OF(from)                                                                             \
    {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                                        \
        {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                                 \
        .shared = (from)->sharedMemBytes

CUresult on_launch_config(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra)
{
    DRIVER_HOOK(on_launch_config);
    if (!config)
        return real(config, function, parameters, extra);
    struct launch shape = {SHAPE_OF(config)};
    launch_take_attributes(&shape, config->attrs, config->numAttrs);
    return LAUNCH(function, shape, real(config, function, parameters, extra), config->hStream,
                  parameters, extra);
}

CUresult on_launch_several(CUDA_LAUNCH_PARAMS *launches, unsigned int count, unsigned int flags)
{
    WATCHING_HOOK(on_launch_several);
    return launch_after_unchecked(&call, real(launches, count, flags));
}

CUresult on_launch_legacy(CUfunction function)
{
    WATCHING_HOOK(on_launch_legacy);
    return launch_after_unchecked(&call, real(function));
}

CUresult on_launch_legacy_grid(CUfunction function, int width, int height)
{
    WATCHING_HOOK(on_launch_legacy_grid);
    return launch_after_unchecked(&call, real(function, width, height));
}

CUresult on_launch_legacy_stream(CUfunction function, int width, int height, CUstream stream)
{
    WATCHING_HOOK(on_launch_legacy_stream);
    return launch_after_unchecked(&call, real(function, width, height, stream));
}

CUresult on_graph_launch(CUgraphExec graph, CUstream stream)
{
    WATCHING_HOOK(on_graph_launch);
    return launch_after_graph(&call, real(graph, stream));
}

#define NODE_OF(made, node, handle)                                                                \
    ((struct launch_call){(made),                                                                  \
                          (handle),                                                                \
                          {SHAPE_OF(node), .graph_node = true},                                    \
                          NULL,                                                                    \
                          (node)->kernelParams,                                                    \
                          (node)->extra,                                                           \
                          NULL})

/* Each has no handle if there is no kernel node to judge. */
static struct launch_call node_v1(struct call made, const CUDA_KERNEL_NODE_PARAMS_v1 *node)
{
    return node ? NODE_OF(made, node, node->func) : (struct launch_call){0};
}

static struct launch_call node_v2(struct call made, const CUDA_KERNEL_NODE_PARAMS_v2 *node)
{
    return node ? NODE_OF(made, node, node->func ? (void *)node->func : (void *)node->kern)
                : (struct launch_call){0};
}

static struct launch_call any_node(struct call made, const CUgraphNodeParams *any)
{
    if (!any || any->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return (struct launch_call){0};
    const CUDA_KERNEL_NODE_PARAMS_v3 *node = &any->kernel;
    return NODE_OF(made, node, node->func ? (void *)node->func : (void *)node->kern);
}

#define NODE(description, forward)                                                                 \
    ({                                                                                             \
        struct launch_call call = (description);                                                   \
        call.handle ? VET_FIRST(call, forward) : (forward);                                        \
    })

CUresult on_kernel_node_add_v1(CUgraphNode *out, CUgraph graph, const CUgraphNode *after,
                               size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *node)
{
    DRIVER_HOOK(on_kernel_node_add_v1);
    return NODE(node_v1(made, node), real(out, graph, after, count, node));
}

CUresult on_kernel_node_add(CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count,
                            const CUDA_KERNEL_NODE_PARAMS_v2 *node)
{
    DRIVER_HOOK(on_kernel_node_add);
    return NODE(node_v2(made, node), real(out, graph, after, count, node));
}

CUresult on_kernel_node_set_v1(CUgraphNode which, const CUDA_KERNEL_NODE_PARAMS_v1 *node)
{
    DRIVER_HOOK(on_kernel_node_set_v1);
    return NODE(node_v1(made, node), real(which, node));
}

CUresult on_kernel_node_set(CUgraphNode which, const CUDA_KERNEL_NODE_PARAMS_v2 *node)
{
    DRIVER_HOOK(on_kernel_node_set);
    return NODE(node_v2(made, node), real(which, node));
}

CUresult on_kernel_node_update_v1(CUgraphExec graph, CUgraphNode which,
                                  const CUDA_KERNEL_NODE_PARAMS_v1 *node)
{
    DRIVER_HOOK(on_kernel_node_update_v1);
    return NODE(node_v1(made, node), real(graph, which, node));
}

CUresult on_kernel_node_update(CUgraphExec graph, CUgraphNode which,
                               const CUDA_KERNEL_NODE_PARAMS_v2 *node)
{
    DRIVER_HOOK(on_kernel_node_update);
    return NODE(node_v2(made, node), real(graph, which, node));
}

CUresult on_node_add_v1(CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count,
                        CUgraphNodeParams *node)
{
    DRIVER_HOOK(on_node_add_v1);
    return NODE(any_node(made, node), real(out, graph, after, count, node));
}

CUresult on_node_add(CUgraphNode *out, CUgraph graph, const CUgraphNode *after,
                     const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *node)
{
    DRIVER_HOOK(on_node_add);
    return NODE(any_node(made, node), real(out, graph, after, edges, count, node));
}

CUresult on_node_set(CUgraphNode which, CUgraphNodeParams *node)
{
    DRIVER_HOOK(on_node_set);
    return NODE(any_node(made, node), real(which, node));
}

CUresult on_node_update(CUgraphExec graph, CUgraphNode which, CUgraphNodeParams *node)
{
    DRIVER_HOOK(on_node_update);
    return NODE(any_node(made, node), real(graph, which, node));
}
