#include "shim/dryrun/driver/graph.h"

#include "policy/base/array.h"
#include "shim/common/driver/packed_arguments.h"
#include "shim/dryrun/driver/array.h"
#include "shim/dryrun/driver/conditional.h"
#include "shim/dryrun/driver/launch.h"
#include "shim/dryrun/driver/memory.h"
#include "shim/dryrun/driver/user_object.h"
#include "shim/dryrun/driver/work.h"

static void release_graph(void *graph)
{
    free(((struct graph *)graph)->nodes);
}

struct graph *graph_new(void *owner)
{
    return object_new(OBJECT_GRAPH, sizeof(struct graph), owner, release_graph);
}

CUresult graph_find(CUgraph handle, struct graph **graph)
{
    *graph = object_find(handle, OBJECT_GRAPH);
    return driver_ready() ?: require(*graph);
}

CUresult node_find(CUgraphNode handle, struct node **node)
{
    *node = object_find(handle, OBJECT_NODE);
    return driver_ready() ?: require(*node);
}

static void hold(struct node *node, struct allocation *allocation)
{
    struct allocation *held = weak_find(node->allocation, OBJECT_ALLOCATION);
    node->allocation = weak_of(allocation);
    if (allocation)
        allocation->holders++;
    if (held && --held->holders == 0 && !held->charged)
        object_destroy(held);
}

static void release_node(void *object)
{
    struct node *node = object;
    hold(node, NULL);
    free(node->attributes);
    free(node->arguments);
    free(node->bodies);
    free(node->edges);
}

static struct node *append_node(struct graph *graph)
{
    if (!ARRAY_RESERVE(graph->nodes, graph->capacity, graph->count + 1))
        return NULL;
    struct node *node = object_new(OBJECT_NODE, sizeof *node, graph, release_node);
    if (node) {
        node->graph = graph;
        graph->nodes[graph->count++] = node;
    }
    return node;
}

CUresult node_add_edge(struct node *to, struct node *from, const CUgraphEdgeData *data)
{
    for (size_t i = 0; i < to->edge_count; i++)
        if (to->edges[i].from == from)
            return CUDA_ERROR_INVALID_VALUE;
    if (from == to || from->graph != to->graph)
        return CUDA_ERROR_INVALID_VALUE;
    if (!ARRAY_RESERVE(to->edges, to->edge_capacity, to->edge_count + 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    to->edges[to->edge_count++] = (struct edge){from, data ? *data : (CUgraphEdgeData){0}};
    return CUDA_SUCCESS;
}

bool node_remove_edge(struct node *to, const struct node *from)
{
    const size_t before = to->edge_count;
    to->edge_count = 0;
    for (size_t i = 0; i < before; i++)
        if (to->edges[i].from != from)
            to->edges[to->edge_count++] = to->edges[i];
    return to->edge_count < before;
}

/* The arguments in one piece, where a launch gives them so. */
static CUresult keep_kernel(struct node *node, const struct function *function,
                            CUDA_KERNEL_NODE_PARAMS_v3 *kernel)
{
    const struct code_kernel *code = function->code;
    const size_t table =
        (size_t)round_up((int64_t)((code->parameter_count + 1) * sizeof(void *)), 16);
    size_t size = 0;
    for (size_t i = 0; i < code->parameter_count; i++)
        size = (size_t)max64((int64_t)size,
                             (int64_t)code->parameters[i].offset + code->parameters[i].size);
    void **arguments = calloc(1, table + size);
    if (!arguments)
        return CUDA_ERROR_OUT_OF_MEMORY;
    const struct span packed = packed_arguments(kernel->extra);
    for (size_t i = 0; i < code->parameter_count; i++) {
        const struct kernel_parameter parameter = code->parameters[i];
        arguments[i] = (uint8_t *)arguments + table + parameter.offset;
        if (kernel->kernelParams && kernel->kernelParams[i])
            memcpy(arguments[i], kernel->kernelParams[i], parameter.size);
        else if (packed.data)
            span_read(packed, parameter.offset, arguments[i], parameter.size);
    }
    free(node->arguments);
    kernel->kernelParams = node->arguments = arguments;
    kernel->extra = NULL;
    kernel->func = (CUfunction)function;
    kernel->kern = function->module->library->is_private ? NULL : (CUkernel)function->kernel;
    kernel->ctx = (CUcontext)function->module->context;
    return CUDA_SUCCESS;
}

/* CUDA neither clones such a graph nor takes it as a child. */
static CUresult refuse_conditional(const struct graph *graph)
{
    for (size_t i = 0; i < graph->count; i++)
        if (graph->nodes[i]->bodies)
            return CUDA_ERROR_NOT_SUPPORTED;
    return CUDA_SUCCESS;
}

/* Empty ones for a new node, or else clones of those that the parameters name. */
static CUresult keep_bodies(struct node *node, bool is_new, CUDA_CONDITIONAL_NODE_PARAMS *kept)
{
    const CUgraph *originals = kept->phGraph_out;
    object_destroy_owned(node);
    free(node->bodies);
    node->work.conditional.size = 0;
    kept->phGraph_out = node->bodies = calloc(kept->size, sizeof(CUgraph));
    for (size_t i = 0; node->bodies && i < kept->size; i++) {
        struct graph *body = is_new ? graph_new(node) : NULL;
        const CUresult status =
            is_new ? CUDA_SUCCESS : graph_clone((const struct graph *)originals[i], node, &body);
        if (!body)
            return status ?: CUDA_ERROR_OUT_OF_MEMORY;
        body->is_body = true;
        node->bodies[i] = (CUgraph)body;
    }
    return node->bodies ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult keep_child(struct node *node, CUDA_CHILD_GRAPH_NODE_PARAMS *child)
{
    struct graph *graph, *clone;
    struct object *earlier = node->object.owned;
    const CUresult status = graph_find(child->graph, &graph)
                                ?: require(graph != node->graph) ?: refuse_conditional(graph) ?: graph_clone(graph, node, &clone);
    if (status)
        return status;
    object_destroy(earlier);
    child->graph = (CUgraph)clone;
    return CUDA_SUCCESS;
}

/* The address is fixed now, and the memory counts as used once the node has run. */
static CUresult keep_allocation(struct node *node, CUDA_MEM_ALLOC_NODE_PARAMS_v2 *request)
{
    struct gpu *gpu;
    struct allocation *allocation;
    const CUresult status =
        gpu_at(request->poolProps.location, &gpu)
            ?: require(gpu && !node->allocation.handle)
            ?: allocation_new(NULL, gpu, MEMORY_DEVICE, ORIGIN_POOL, request->bytesize, &allocation);
    if (status)
        return status;
    allocation_set_charged(allocation, false);
    allocation->origin = ORIGIN_GRAPH; /* only now, so that it has not counted as graph memory */
    hold(node, allocation);
    request->dptr = allocation_address(allocation);
    request->accessDescs = NULL;
    request->accessDescCount = 0;
    return CUDA_SUCCESS;
}

static CUresult check_and_keep(struct node *node, CUgraphNodeParams *work)
{
    struct function *function;
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return launch_check_node(&work->kernel, node->attributes, &function)
                   ?: keep_kernel(node, function, &work->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return array_resolve_copy(&work->memcpy.copyParams) ?: work_check(work);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return work_check(work) ?: keep_child(node, &work->graph);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return work_check(work) ?: keep_allocation(node, &work->alloc);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        if (node->bodies)
            return CUDA_ERROR_NOT_SUPPORTED;
        return conditional_take(&work->conditional) ?: keep_bodies(node, true, &work->conditional);
    default:
        return work_check(work);
    }
}

CUresult node_set(struct node *node, const CUgraphNodeParams *work)
{
    if (!work || work->type != node->work.type)
        return CUDA_ERROR_INVALID_VALUE;
    CUgraphNodeParams kept = *work;
    const CUresult status = check_and_keep(node, &kept);
    if (!status)
        node->work = kept;
    return status;
}

CUresult node_copy(struct node *node, const struct node *from)
{
    CUgraphNodeParams kept = from->work;
    struct function *function;
    CUresult status = attributes_copy(&node->attributes, from->attributes);
    if (!status && kept.type == CU_GRAPH_NODE_TYPE_KERNEL)
        status =
            function_find(kept.kernel.func, &function) ?: keep_kernel(node, function, &kept.kernel);
    if (!status && kept.type == CU_GRAPH_NODE_TYPE_GRAPH)
        status = keep_child(node, &kept.graph);
    if (!status && kept.type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        status = keep_bodies(node, false, &kept.conditional);
    if (status)
        return status;
    hold(node, weak_find(from->allocation, OBJECT_ALLOCATION));
    node->work = kept;
    return CUDA_SUCCESS;
}

CUresult graph_add(struct graph *graph, const CUgraphNode *dependencies,
                   const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *work,
                   const struct launch_attributes *attributes, CUgraphNode *result)
{
    if (!result || !work || (count && !dependencies))
        return CUDA_ERROR_INVALID_VALUE;
    struct node *node = append_node(graph);
    if (!node)
        return CUDA_ERROR_OUT_OF_MEMORY;
    node->work.type = work->type;
    CUresult status = attributes_copy(&node->attributes, attributes) ?: node_set(node, work);
    for (size_t i = 0; !status && i < count; i++) {
        struct node *from;
        status =
            node_find(dependencies[i], &from) ?: node_add_edge(node, from, data ? &data[i] : NULL);
    }
    if (status) {
        object_destroy(graph->nodes[--graph->count]);
        return status;
    }
    if (work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        work->alloc.dptr = node->work.alloc.dptr;
    if (node->bodies)
        work->conditional.phGraph_out = node->bodies;
    *result = (CUgraphNode)node;
    return CUDA_SUCCESS;
}

CUresult graph_clone(const struct graph *graph, void *owner, struct graph **result)
{
    struct graph *clone = graph_new(owner);
    CUresult status =
        clone ? user_objects_copy(&clone->object, &graph->object) : CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; !status && i < graph->count; i++) {
        struct node *node = append_node(clone);
        status = node ? node_copy(node, graph->nodes[i]) : CUDA_ERROR_OUT_OF_MEMORY;
        graph->nodes[i]->twin = node;
    }
    for (size_t i = 0; !status && i < graph->count; i++) {
        const struct node *node = graph->nodes[i];
        node->twin->original = weak_of(node);
        for (size_t k = 0; !status && k < node->edge_count; k++)
            status = node_add_edge(node->twin, node->edges[k].from->twin, &node->edges[k].data);
    }
    if (status)
        object_destroy(clone);
    else
        *result = clone;
    return status;
}

struct node *graph_clone_of(const struct graph *clone, const struct node *original)
{
    for (size_t i = 0; i < clone->count; i++) {
        struct node *node = clone->nodes[i];
        if (node->original.id == original->object.id)
            return node;
        for (size_t k = 0; node->bodies && k < node->work.conditional.size; k++) {
            struct node *found = graph_clone_of((const struct graph *)node->bodies[k], original);
            if (found)
                return found;
        }
    }
    return NULL;
}

CUresult cuGraphCreate(CUgraph *handle, unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    return driver_ready()
               ?: require(handle && !flags)
               ?: (*handle = (CUgraph)graph_new(NULL)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphDestroy(CUgraph handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct graph *graph;
    const CUresult status = graph_find(handle, &graph) ?: require(!graph->object.owner);
    if (!status)
        object_destroy(graph);
    return status;
}

CUresult cuGraphClone(CUgraph *result, CUgraph handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct graph *graph, *clone;
    const CUresult status =
        graph_find(handle, &graph) ?: require(result) ?: refuse_conditional(graph) ?: graph_clone(graph, NULL, &clone);
    if (!status)
        *result = (CUgraph)clone;
    return status;
}

CUresult cuGraphNodeFindInClone(CUgraphNode *result, CUgraphNode original, CUgraph handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct graph *clone;
    struct node *node;
    return graph_find(handle, &clone)
               ?: node_find(original, &node)
               ?: require(result && (*result = (CUgraphNode)graph_clone_of(clone, node)));
}
