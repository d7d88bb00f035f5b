/* The shared runtime. These hooks name the call; the driver hooks beneath them judge it. */
#include "hooks/linked.h"
#include "shim/preload/calls/registrations.h"
#include "shim/preload/calls/runtime_call.h"
#include "shim/preload/calls/runtime_launch.h"

/* Forwards a handler's arguments. `about` and `shape` are the kernel and the launch, or NULL. */
#define FORWARD(handler, about, shape, ...)                                                        \
    ({                                                                                             \
        const uint32_t stub = here.stub;                                                           \
        struct runtime_call call = linked_call(stub, __builtin_return_address(0), about, shape);   \
        const __typeof__(&(handler)) real = linked_target(stub, call.caller);                      \
        runtime_before(&call);                                                                     \
        const cudaError_t status = real(__VA_ARGS__);                                              \
        runtime_after(&call, (int32_t)status);                                                     \
        status;                                                                                    \
    })

/* These three are often tail calls, so they find their runtime by an address that they carry. */
void **on_runtime_register_module(void *fat_binary)
{
    const __typeof__(&on_runtime_register_module) real = linked_target(here.stub, fat_binary);
    void **module = real(fat_binary);
    registrations_open(module, fat_binary);
    return module;
}

void on_runtime_unregister_module(void **module)
{
    const uint32_t stub = here.stub;
    const void *fat_binary = registrations_close(module);
    const __typeof__(&on_runtime_unregister_module) real =
        linked_target(stub, fat_binary ? fat_binary : __builtin_return_address(0));
    real(module);
    atomic_fetch_add(&linked_generation, 1);
}

void on_runtime_register_kernel(void **module, const char *stub, char *device_function,
                                const char *symbol, int thread_limit, void *thread, void *block,
                                void *block_size, void *grid_size, int *warp_size)
{
    const __typeof__(&on_runtime_register_kernel) real = linked_target(here.stub, symbol);
    real(module, stub, device_function, symbol, thread_limit, thread, block, block_size, grid_size,
         warp_size);
    registrations_add(module, stub, symbol);
}

cudaError_t on_runtime_get_kernel(cudaKernel_t *handle, const void *kernel)
{
    const cudaError_t result = FORWARD(on_runtime_get_kernel, kernel, NULL, handle, kernel);
    if (result == cudaSuccess)
        registrations_alias(kernel, *handle);
    return result;
}

cudaError_t on_runtime_launch_cooperative(const void *kernel, dim3 grid, dim3 block,
                                          void **arguments, size_t shared, cudaStream_t stream)
{
    struct launch launch = runtime_launch(grid, block, shared);
    launch.cooperative = true;
    return FORWARD(on_runtime_launch_cooperative, kernel, &launch, kernel, grid, block, arguments,
                   shared, stream);
}

cudaError_t on_runtime_launch_config(const cudaLaunchConfig_t *config, const void *kernel,
                                     void **arguments)
{
    const struct launch launch = config ? runtime_launch_of_config(config) : (struct launch){0};
    return FORWARD(on_runtime_launch_config, kernel, config ? &launch : NULL, config, kernel,
                   arguments);
}

static const struct launch *node_launch(const struct cudaKernelNodeParams *node,
                                        struct launch *launch)
{
    if (!node)
        return NULL;
    *launch = runtime_launch(node->gridDim, node->blockDim, node->sharedMemBytes);
    launch->graph_node = true;
    return launch;
}

#define FORWARD_NODE(handler, node, ...)                                                           \
    FORWARD(handler, (node) ? (node)->func : NULL, node_launch((node), &launch), __VA_ARGS__)

cudaError_t on_runtime_node_add(cudaGraphNode_t *out, cudaGraph_t graph,
                                const cudaGraphNode_t *after, size_t count,
                                const struct cudaKernelNodeParams *node)
{
    struct launch launch;
    return FORWARD_NODE(on_runtime_node_add, node, out, graph, after, count, node);
}

cudaError_t on_runtime_node_set(cudaGraphNode_t which, const struct cudaKernelNodeParams *node)
{
    struct launch launch;
    return FORWARD_NODE(on_runtime_node_set, node, which, node);
}

cudaError_t on_runtime_node_update(cudaGraphExec_t graph, cudaGraphNode_t which,
                                   const struct cudaKernelNodeParams *node)
{
    struct launch launch;
    return FORWARD_NODE(on_runtime_node_update, node, graph, which, node);
}

cudaError_t on_runtime_attribute(const void *kernel, enum cudaFuncAttribute attribute, int value)
{
    return FORWARD(on_runtime_attribute, kernel, NULL, kernel, attribute, value);
}

cudaError_t on_runtime_device_count(int *count)
{
    return FORWARD(on_runtime_device_count, NULL, NULL, count);
}

cudaError_t on_runtime_set_device(int device)
{
    return FORWARD(on_runtime_set_device, NULL, NULL, device);
}

cudaError_t on_runtime_alloc(void **out, size_t size)
{
    return FORWARD(on_runtime_alloc, NULL, NULL, out, size);
}

cudaError_t on_runtime_alloc_flags(void **out, size_t size, unsigned int flags)
{
    return FORWARD(on_runtime_alloc_flags, NULL, NULL, out, size, flags);
}

cudaError_t on_runtime_register_host(void *start, size_t size, unsigned int flags)
{
    return FORWARD(on_runtime_register_host, NULL, NULL, start, size, flags);
}

cudaError_t on_runtime_alloc_pitched(void **out, size_t *pitch, size_t width, size_t height)
{
    return FORWARD(on_runtime_alloc_pitched, NULL, NULL, out, pitch, width, height);
}

cudaError_t on_runtime_alloc_3d(struct cudaPitchedPtr *out, struct cudaExtent extent)
{
    return FORWARD(on_runtime_alloc_3d, NULL, NULL, out, extent);
}

cudaError_t on_runtime_alloc_async(void **out, size_t size, cudaStream_t stream)
{
    return FORWARD(on_runtime_alloc_async, NULL, NULL, out, size, stream);
}

cudaError_t on_runtime_alloc_from_pool(void **out, size_t size, cudaMemPool_t pool,
                                       cudaStream_t stream)
{
    return FORWARD(on_runtime_alloc_from_pool, NULL, NULL, out, size, pool, stream);
}

cudaError_t on_runtime_free(void *address)
{
    return FORWARD(on_runtime_free, NULL, NULL, address);
}
