/* The graph calls whose structures differ from the driver's: kernels and copies. */
#include <string.h>

#include "shim/dryrun/runtime/copies.h"
#include "shim/dryrun/runtime/kernels.h"

static cudaError_t kernel_for_driver(const struct cudaKernelNodeParams *kernel,
                                     CUDA_KERNEL_NODE_PARAMS *converted)
{
    CUfunction handle;
    const cudaError_t status = require(kernel) ?: kernel_handle(kernel->func, &handle);
    if (status)
        return status;
    *converted = (CUDA_KERNEL_NODE_PARAMS){.func = RUNTIME_MAJOR == 12 ? handle : NULL,
                                           .kern = RUNTIME_MAJOR == 12 ? NULL : (CUkernel)handle,
                                           .gridDimX = kernel->gridDim.x,
                                           .gridDimY = kernel->gridDim.y,
                                           .gridDimZ = kernel->gridDim.z,
                                           .blockDimX = kernel->blockDim.x,
                                           .blockDimY = kernel->blockDim.y,
                                           .blockDimZ = kernel->blockDim.z,
                                           .sharedMemBytes = kernel->sharedMemBytes,
                                           .kernelParams = kernel->kernelParams,
                                           .extra = kernel->extra};
    return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaKernelNodeParams *kernel)
{
    CUDA_KERNEL_NODE_PARAMS converted;
    return keep_error(
        kernel_for_driver(kernel, &converted)
            ?: DRIVER(cuGraphAddKernelNode, 12000, node, graph, after, count, &converted));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *kernel)
{
    CUDA_KERNEL_NODE_PARAMS converted;
    return keep_error(kernel_for_driver(kernel, &converted)
                          ?: DRIVER(cuGraphKernelNodeSetParams, 12000, node, &converted));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *kernel)
{
    CUDA_KERNEL_NODE_PARAMS converted;
    return keep_error(
        kernel_for_driver(kernel, &converted)
            ?: DRIVER(cuGraphExecKernelNodeSetParams, 12000, executable, node, &converted));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, struct cudaKernelNodeParams *kernel)
{
    CUDA_KERNEL_NODE_PARAMS held;
    const cudaError_t status =
        runtime_enter() ?: require(kernel) ?: DRIVER(cuGraphKernelNodeGetParams, 12000, node, &held);
    if (!status)
        *kernel = (struct cudaKernelNodeParams){(void *)registry_host_of(held.kern),
                                                {held.gridDimX, held.gridDimY, held.gridDimZ},
                                                {held.blockDimX, held.blockDimY, held.blockDimZ},
                                                held.sharedMemBytes,
                                                held.kernelParams,
                                                held.extra};
    return keep_error(status);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D converted;
    return keep_error(
        copy_for_driver(copy, &converted)
            ?: DRIVER(cuGraphAddMemcpyNode, 10000, node, graph, after, count, &converted, NULL));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D converted;
    return keep_error(copy_for_driver(copy, &converted)
                          ?: DRIVER(cuGraphMemcpyNodeSetParams, 10000, node, &converted));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D converted;
    return keep_error(
        copy_for_driver(copy, &converted)
            ?: DRIVER(cuGraphExecMemcpyNodeSetParams, 10020, executable, node, &converted, NULL));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *copy)
{
    CUDA_MEMCPY3D held;
    const cudaError_t status =
        runtime_enter() ?: require(copy) ?: DRIVER(cuGraphMemcpyNodeGetParams, 10000, node, &held);
    if (!status)
        *copy = copy_from_driver(&held);
    return keep_error(status);
}

/* The three short forms of a call that takes a copy. The last arguments are its first ones. */
#define UNWRAP(...) __VA_ARGS__
#define SHORT_FORMS(name, parameters, ...)                                                         \
    cudaError_t name##1D(UNWRAP parameters, void *to, const void *from, size_t size,               \
                         enum cudaMemcpyKind kind)                                                 \
    {                                                                                              \
        const struct cudaMemcpy3DParms copy = copy_of_bytes(to, from, size, kind);                 \
        return name(__VA_ARGS__, &copy);                                                           \
    }                                                                                              \
    cudaError_t name##ToSymbol(UNWRAP parameters, const void *symbol, const void *from,            \
                               size_t size, size_t offset, enum cudaMemcpyKind kind)               \
    {                                                                                              \
        struct cudaMemcpy3DParms copy;                                                             \
        return copy_to_symbol(symbol, from, size, offset, kind, &copy)                             \
                   ?: name(__VA_ARGS__, &copy);                                                    \
    }                                                                                              \
    cudaError_t name##FromSymbol(UNWRAP parameters, void *to, const void *symbol, size_t size,     \
                                 size_t offset, enum cudaMemcpyKind kind)                          \
    {                                                                                              \
        struct cudaMemcpy3DParms copy;                                                             \
        return copy_from_symbol(to, symbol, size, offset, kind, &copy)                             \
                   ?: name(__VA_ARGS__, &copy);                                                    \
    }
SHORT_FORMS(cudaGraphAddMemcpyNode,
            (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count),
            node, graph, after, count)
SHORT_FORMS(cudaGraphMemcpyNodeSetParams, (cudaGraphNode_t node), node)
SHORT_FORMS(cudaGraphExecMemcpyNodeSetParams, (cudaGraphExec_t executable, cudaGraphNode_t node),
            executable, node)

/* The other types of node have the driver's layout. */
static cudaError_t work_for_driver(const struct cudaGraphNodeParams *work,
                                   CUgraphNodeParams *converted)
{
    _Static_assert(sizeof *work == sizeof *converted, "one layout serves both");
    if (!work)
        return cudaErrorInvalidValue;
    memcpy(converted, work, sizeof *converted);
    if (work->type == cudaGraphNodeTypeMemcpy) {
        converted->memcpy = (CUDA_MEMCPY_NODE_PARAMS){0};
        return copy_for_driver(&work->memcpy.copyParams, &converted->memcpy.copyParams);
    }
    if (work->type != cudaGraphNodeTypeKernel)
        return runtime_enter();
    struct cudaKernelNodeParams kernel;
    CUDA_KERNEL_NODE_PARAMS result = {0};
    memcpy(&kernel, &work->kernel, sizeof kernel);
    const cudaError_t status = kernel_for_driver(&kernel, &result);
    memcpy(&converted->kernel, &result, sizeof result);
    return status;
}

cudaError_t CURRENT(cudaGraphAddNode, _v2)(cudaGraphNode_t *node, cudaGraph_t graph,
                                           const cudaGraphNode_t *after,
                                           const cudaGraphEdgeData *data, size_t count,
                                           struct cudaGraphNodeParams *work)
{
    CUgraphNodeParams converted;
    cudaError_t status = work_for_driver(work, &converted);
    if (!status && !data && RUNTIME_MAJOR == 12)
        status = DRIVER(cuGraphAddNode, 12020, node, graph, after, count, &converted);
    else if (!status)
        status = DRIVER(cuGraphAddNode, 12030, node, graph, after, (const CUgraphEdgeData *)data,
                        count, &converted);
    if (!status && work->type == cudaGraphNodeTypeMemAlloc)
        work->alloc.dptr = (void *)(uintptr_t)converted.alloc.dptr;
    if (!status && work->type == cudaGraphNodeTypeConditional)
        work->conditional.phGraph_out = converted.conditional.phGraph_out;
    return keep_error(status);
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *work)
{
    CUgraphNodeParams converted;
    return keep_error(work_for_driver(work, &converted)
                          ?: DRIVER(cuGraphNodeSetParams, 12020, node, &converted));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *work)
{
    CUgraphNodeParams converted;
    return keep_error(work_for_driver(work, &converted)
                          ?: DRIVER(cuGraphExecNodeSetParams, 12020, executable, node, &converted));
}
