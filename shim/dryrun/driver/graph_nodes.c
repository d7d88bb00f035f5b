/* Adding a node, and reading or setting its work. Each type's own calls use the general ones. */
#include "shim/dryrun/driver/graph.h"
#include "shim/dryrun/driver/launch.h"

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph handle, const CUgraphNode *dependencies,
                           const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *work)
{
    SCOPED_LOCK guard = driver_lock();
    struct graph *graph;
    return graph_find(handle, &graph)
               ?: graph_add(graph, dependencies, data, count, work, NULL, node);
}

CUresult cuGraphNodeSetParams(CUgraphNode handle, CUgraphNodeParams *work)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    return node_find(handle, &node) ?: node_set(node, work);
}

CUresult cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType *type)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    const CUresult status = node_find(handle, &node) ?: require(type);
    if (!status)
        *type = node->work.type;
    return status;
}

static CUresult find_typed(CUgraphNode handle, CUgraphNodeType type, struct node **node)
{
    return node_find(handle, node) ?: require((*node)->work.type == type);
}

/* Where a type's own structure lies in the general one. Its newer versions only add members. */
struct part {
    CUgraphNodeType type;
    size_t offset, size;
};

#define PART(type, member, structure)                                                              \
    ((struct part){CU_GRAPH_NODE_TYPE_##type, offsetof(CUgraphNodeParams, member),                 \
                   sizeof(structure)})
#define KERNEL_V1 PART(KERNEL, kernel, CUDA_KERNEL_NODE_PARAMS_v1)
#define KERNEL PART(KERNEL, kernel, CUDA_KERNEL_NODE_PARAMS_v2)
#define COPY PART(MEMCPY, memcpy.copyParams, CUDA_MEMCPY3D)
#define FILL PART(MEMSET, memset, CUDA_MEMSET_NODE_PARAMS)
#define HOST PART(HOST, host, CUDA_HOST_NODE_PARAMS)
#define CHILD PART(GRAPH, graph, CUgraph)
#define RECORD PART(EVENT_RECORD, eventRecord, CUevent)
#define WAIT PART(WAIT_EVENT, eventWait, CUevent)
#define ALLOCATE PART(MEM_ALLOC, alloc, CUDA_MEM_ALLOC_NODE_PARAMS)
#define FREE PART(MEM_FREE, free, CUdeviceptr)

static CUgraphNodeParams *widen(struct part part, const void *from, CUgraphNodeParams *work)
{
    if (!from)
        return NULL;
    memset(work, 0, sizeof *work);
    work->type = part.type;
    memcpy((uint8_t *)work + part.offset, from, part.size);
    return work;
}

static CUresult add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                    struct part part, const void *from)
{
    CUgraphNodeParams work;
    return cuGraphAddNode_v2(node, graph, dependencies, NULL, count, widen(part, from, &work));
}

static CUresult set(CUgraphNode node, struct part part, const void *from)
{
    CUgraphNodeParams work;
    return cuGraphNodeSetParams(node, widen(part, from, &work));
}

static CUresult update(CUgraphExec executable, CUgraphNode node, struct part part, const void *from)
{
    CUgraphNodeParams work;
    return cuGraphExecNodeSetParams(executable, node, widen(part, from, &work));
}

static CUresult get(CUgraphNode handle, struct part part, void *to)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    const CUresult status = find_typed(handle, part.type, &node) ?: require(to);
    if (!status)
        memcpy(to, (const uint8_t *)&node->work + part.offset, part.size);
    return status;
}

/* The last arguments are the parameters that follow the usual ones; `from` is made of them. */
#define ADD(name, part, from, ...)                                                                 \
    CUresult name(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count, \
                  __VA_ARGS__)                                                                     \
    {                                                                                              \
        return add(node, graph, dependencies, count, part, from);                                  \
    }
#define SET(name, part, from, ...)                                                                 \
    CUresult name(CUgraphNode node, __VA_ARGS__)                                                   \
    {                                                                                              \
        return set(node, part, from);                                                              \
    }
#define UPDATE(name, part, from, ...)                                                              \
    CUresult name(CUgraphExec executable, CUgraphNode node, __VA_ARGS__)                           \
    {                                                                                              \
        return update(executable, node, part, from);                                               \
    }
#define GET(name, part, ...)                                                                       \
    CUresult name(CUgraphNode node, __VA_ARGS__)                                                   \
    {                                                                                              \
        return get(node, part, to);                                                                \
    }
#include "shim/dryrun/driver/graph_nodes.def"

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                             size_t count)
{
    CUgraphNodeParams work = {.type = CU_GRAPH_NODE_TYPE_EMPTY};
    return cuGraphAddNode_v2(node, graph, dependencies, NULL, count, &work);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *request)
{
    CUgraphNodeParams work;
    const CUresult status = require(request)
                                ?: cuGraphAddNode_v2(node, graph, dependencies, NULL, count,
                                                     widen(ALLOCATE, request, &work));
    if (!status)
        request->dptr = work.alloc.dptr;
    return status;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue *value)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    return find_typed(handle, CU_GRAPH_NODE_TYPE_KERNEL, &node)
               ?: attributes_get(node->attributes, id, value);
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    struct function *function;
    struct launch_attributes *changed = NULL;
    const CUresult status = find_typed(handle, CU_GRAPH_NODE_TYPE_KERNEL, &node)
                                ?: attributes_copy(&changed, node->attributes)
                                ?: attributes_set(&changed, id, value)
                                ?: launch_check_node(&node->work.kernel, changed, &function)
                                ?: attributes_copy(&node->attributes, changed);
    free(changed);
    return status;
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to_handle, CUgraphNode from_handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *to, *from;
    return find_typed(to_handle, CU_GRAPH_NODE_TYPE_KERNEL, &to)
               ?: find_typed(from_handle, CU_GRAPH_NODE_TYPE_KERNEL, &from)
               ?: attributes_copy(&to->attributes, from->attributes);
}
