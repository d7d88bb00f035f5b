#include "shim/dryrun/driver/conditional.h"

#include "shim/dryrun/driver/context.h"

/* Owned by a graph. */
struct condition {
    struct object object;
    bool taken;
};

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph_handle,
                                        CUcontext context_handle, IGNORED unsigned int first_value,
                                        unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    void *graph = object_find(graph_handle, OBJECT_GRAPH);
    const CUresult status =
        context_find(context_handle, &context)
            ?: require(handle && graph && flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
    if (status)
        return status;
    *handle = (uintptr_t)object_new(OBJECT_CONDITION, sizeof(struct condition), graph, NULL);
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult conditional_take(const CUDA_CONDITIONAL_NODE_PARAMS *node)
{
    static const uint32_t most_bodies[] = {[CU_GRAPH_COND_TYPE_IF] = 2,
                                           [CU_GRAPH_COND_TYPE_WHILE] = 1,
                                           [CU_GRAPH_COND_TYPE_SWITCH] = UINT32_MAX};
    struct condition *condition = object_find((void *)(uintptr_t)node->handle, OBJECT_CONDITION);
    if (!condition || condition->taken || node->type >= COUNT_OF(most_bodies) || !node->size ||
        node->size > most_bodies[node->type])
        return CUDA_ERROR_INVALID_VALUE;
    /* "else" and "switch" came with CUDA 12.8. */
    if ((node->size > 1 || node->type == CU_GRAPH_COND_TYPE_SWITCH) && standin_version() < 12080)
        return CUDA_ERROR_INVALID_VALUE;
    condition->taken = true;
    return CUDA_SUCCESS;
}

bool conditional_body_allows(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_EMPTY ||
           type == CU_GRAPH_NODE_TYPE_GRAPH || type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}
