/* Launches, and kernel nodes of graphs. */
#include "hooks/hook.h"
#include "shim/live/launch_call.h"

#define LAUNCH(launch, forward)                                                                    \
    (launch_before(&(launch)) ? launch_after(&(launch), (forward)) : (launch).call.refusal)

CUresult on_launch(CUfunction function, unsigned int gx, unsigned int gy, unsigned int gz,
                   unsigned int bx, unsigned int by, unsigned int bz, unsigned int shared,
                   CUstream stream, void **parameters, void **extra)
{
    DRIVER_HOOK(on_launch);
    struct launch_call call = {made,   function,   {{gx, gy, gz}, {bx, by, bz}, .shared = shared},
                               stream, parameters, extra, NULL, false};
    return LAUNCH(call, real(function, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra));
}

CUresult on_launch_cooperative(CUfunction function, unsigned int gx, unsigned int gy,
                               unsigned int gz, unsigned int bx, unsigned int by, unsigned int bz,
                               unsigned int shared, CUstream stream, void **parameters)
{
    DRIVER_HOOK(on_launch_cooperative);
    struct launch_call call = {
        made,   function,   {{gx, gy, gz}, {bx, by, bz}, .cooperative = true, .shared = shared},
        stream, parameters, NULL, NULL, false};
    return LAUNCH(call, real(function, gx, gy, gz, bx, by, bz, shared, stream, parameters));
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
    struct launch_call call = {made,  function, {SHAPE_OF(config)}, config->hStream, parameters,
                               extra, NULL, false};
    launch_take_attributes(&call.launch, config->attrs, config->numAttrs);
    return LAUNCH(call, real(config, function, parameters, extra));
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
                          (node)->extra, NULL, false})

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
        call.handle ? LAUNCH(call, forward) : (forward);                                           \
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
