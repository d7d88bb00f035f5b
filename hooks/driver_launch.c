/* Launches, and kernel nodes of graphs. */
#include "hooks/hook.h"
#include "shim/preload/calls/launch_call.h"

#define VET_FIRST(launch, forward)                                                                 \
    (launch_before(&(launch)) ? launch_after(&(launch), (forward)) : (launch).call.refusal)

/*
 * The two usual launches each have a short way, tuned by its count of instructions, and a long one
 * for all else. `status` is CUDA_SUCCESS if the launch is still to be made.
 */
#define LONG_WAY(launch, status, forward)                                                          \
    ((status) ? launch_refused(&(launch), (status)) : VET_FIRST(launch, forward))

/*
 * The short way keeps what came in registers volatile, and passes on what came on the stack by its
 * address. The compiler would otherwise hold each across the call, in a register that it must save.
 */
struct arrival {
    CUfunction function;
    unsigned int gx, gy, gz, bx, by;
    uint32_t stub;
};

struct stacked {
    const unsigned int *bz, *shared;
    const CUstream *stream;
    void **const *parameters, **const *extra;
};

NEVER_INLINE static CUresult launch_long_way(const volatile struct arrival *arrival,
                                             const struct stacked *rest, const void *caller,
                                             CUresult status)
{
    const struct arrival in = *arrival;
    const __typeof__(&on_launch) real = hook_target(in.stub, caller);
    const struct launch shape = {
        {in.gx, in.gy, in.gz}, {in.bx, in.by, *rest->bz}, .shared = *rest->shared};
    struct launch_call call = {hook_call(in.stub, caller), in.function,  shape, *rest->stream,
                               *rest->parameters,          *rest->extra, NULL};
    return LONG_WAY(call, status,
                    real(in.function, in.gx, in.gy, in.gz, in.bx, in.by, *rest->bz, *rest->shared,
                         call.stream, call.parameters, call.extra));
}

CUresult on_launch(CUfunction function, unsigned int gx, unsigned int gy, unsigned int gz,
                   unsigned int bx, unsigned int by, unsigned int bz, unsigned int shared,
                   CUstream stream, void **parameters, void **extra)
{
    volatile struct arrival arrival;
    arrival.function = function;
    arrival.gx = gx;
    arrival.gy = gy;
    arrival.gz = gz;
    arrival.bx = bx;
    arrival.by = by;
    arrival.stub = here.stub;
    const struct launch shape = {{gx, gy, gz}, {bx, by, bz}, .shared = shared};
    const __typeof__(&on_launch) real =
        LIKELY(launch_is_warm(function, &shape)) ? hook_known_target(arrival.stub) : NULL;
    CUresult status = CUDA_SUCCESS;
    if (LIKELY(real)) {
        launch_enter_warm();
        status = real(function, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra);
        if (LIKELY(status == CUDA_SUCCESS))
            return launch_leave_warm();
    }
    const struct stacked rest = {&bz, &shared, &stream, &parameters, &extra};
    return launch_long_way(&arrival, &rest, __builtin_return_address(0), status);
}

/* Launch configurations and every version of a node's parameters name these members alike. */
#define SHAPE_OF(from)                                                                             \
    {(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                                        \
        {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                                 \
        .shared = (from)->sharedMemBytes

ALWAYS_INLINE struct launch shape_of_config(const CUlaunchConfig *config)
{
    struct launch shape = {SHAPE_OF(config)};
    launch_take_attributes(&shape, config->attrs, config->numAttrs);
    return shape;
}

NEVER_INLINE static CUresult config_long_way(const CUlaunchConfig *config, CUfunction function,
                                             void **parameters, void **extra, uint32_t stub,
                                             const void *caller, CUresult status)
{
    const __typeof__(&on_launch_config) real = hook_target(stub, caller);
    if (!config)
        return real(config, function, parameters, extra);
    struct launch_call call = {hook_call(stub, caller),
                               function,
                               shape_of_config(config),
                               config->hStream,
                               parameters,
                               extra,
                               NULL};
    return LONG_WAY(call, status, real(config, function, parameters, extra));
}

CUresult on_launch_config(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra)
{
    const uint32_t stub = here.stub;
    const __typeof__(&on_launch_config) real = hook_known_target(stub);
    CUresult status = CUDA_SUCCESS;
    if (LIKELY(real && config)) {
        const struct launch shape = shape_of_config(config);
        if (LIKELY(launch_is_warm(function, &shape))) {
            launch_enter_warm();
            status = real(config, function, parameters, extra);
            if (LIKELY(status == CUDA_SUCCESS))
                return launch_leave_warm();
        }
    }
    return config_long_way(config, function, parameters, extra, stub, __builtin_return_address(0),
                           status);
}

CUresult on_launch_cooperative(CUfunction function, unsigned int gx, unsigned int gy,
                               unsigned int gz, unsigned int bx, unsigned int by, unsigned int bz,
                               unsigned int shared, CUstream stream, void **parameters)
{
    DRIVER_HOOK(on_launch_cooperative);
    const struct launch shape = {{gx, gy, gz}, {bx, by, bz}, .cooperative = true, .shared = shared};
    struct launch_call call = {made, function, shape, stream, parameters, NULL, NULL};
    return VET_FIRST(call, real(function, gx, gy, gz, bx, by, bz, shared, stream, parameters));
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
