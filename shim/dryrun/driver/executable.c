/* Executable graphs: a private clone, whose copies, fills and host functions run at a launch. */
#include "policy/base/array.h"
#include "shim/dryrun/driver/capture.h"
#include "shim/dryrun/driver/conditional.h"
#include "shim/dryrun/driver/contents.h"
#include "shim/dryrun/driver/graph.h"
#include "shim/dryrun/driver/launch.h"
#include "shim/dryrun/driver/work.h"

struct executable {
    struct object object;
    struct graph *graph;
    uint64_t flags;
};

/* A copy of the work, since the program may change the graph while a host function runs. */
struct plan {
    CUgraphNodeParams *steps;
    size_t count, capacity;
    bool judges_kernels;
    uint32_t conditions; /* how many conditional nodes lie around the one being planned */
};

static CUresult plan_graph(struct plan *plan, const struct graph *graph);

static CUresult plan_bodies(struct plan *plan, const struct node *node)
{
    CUresult status = CUDA_SUCCESS;
    plan->conditions++;
    for (size_t i = 0; !status && i < node->work.conditional.size; i++)
        status = plan_graph(plan, (const struct graph *)node->bodies[i]);
    plan->conditions--;
    return status;
}

static CUresult plan_node(struct plan *plan, const struct node *node)
{
    const CUgraphNodeType type = node->work.type;
    if (plan->conditions && !conditional_body_allows(type))
        return CUDA_ERROR_INVALID_VALUE;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && plan->judges_kernels)
        return launch_check_runnable(&node->work.kernel, node->attributes);
    struct function *function;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && !node->disabled &&
        !function_find(node->work.kernel.func, &function))
        launch_run(function, node->work.kernel.kernelParams, NULL);
    if (node->disabled || type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_EMPTY)
        return CUDA_SUCCESS;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH)
        return plan_graph(plan, (const struct graph *)node->work.graph.graph);
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return plan_bodies(plan, node);
    /* Whether this step runs is a kernel's decision, so its result is as unknown as a kernel's. */
    if (plan->conditions)
        contents_expose(type == CU_GRAPH_NODE_TYPE_MEMSET ? node->work.memset.dst
                                                          : node->work.memcpy.copyParams.dstDevice);
    if (!ARRAY_RESERVE(plan->steps, plan->capacity, plan->count + 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    plan->steps[plan->count++] = node->work;
    return CUDA_SUCCESS;
}

static bool is_ready(const struct node *node)
{
    for (size_t i = 0; i < node->edge_count; i++)
        if (!node->edges[i].from->marked)
            return false;
    return !node->marked;
}

/* One pass, unless edges run against the order in which the nodes were added. Refuses a cycle. */
static CUresult plan_graph(struct plan *plan, const struct graph *graph)
{
    for (size_t i = 0; i < graph->count; i++)
        graph->nodes[i]->marked = false;
    CUresult status = CUDA_SUCCESS;
    for (size_t planned = 0; !status && planned < graph->count;) {
        const size_t before = planned;
        for (size_t i = 0; !status && i < graph->count; i++) {
            if (is_ready(graph->nodes[i])) {
                graph->nodes[i]->marked = true;
                planned++;
                status = plan_node(plan, graph->nodes[i]);
            }
        }
        status = status ?: require(planned > before);
    }
    return status;
}

static CUresult find_executable(CUgraphExec handle, struct executable **executable)
{
    *executable = object_find(handle, OBJECT_EXECUTABLE);
    return driver_ready() ?: require(*executable);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph handle, unsigned long long flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct graph *graph;
    struct plan plan = {.judges_kernels = true};
    CUresult status = graph_find(handle, &graph) ?: require(result && !graph->is_body) ?: plan_graph(&plan, graph);
    free(plan.steps);
    if (status)
        return status;
    struct executable *executable = object_new(OBJECT_EXECUTABLE, sizeof *executable, NULL, NULL);
    status =
        executable ? graph_clone(graph, executable, &executable->graph) : CUDA_ERROR_OUT_OF_MEMORY;
    if (status) {
        object_destroy(executable);
        return status;
    }
    executable->flags = flags;
    *result = (CUgraphExec)executable;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *result, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    if (!parameters)
        return CUDA_ERROR_INVALID_VALUE;
    const CUresult status = cuGraphInstantiateWithFlags(result, graph, parameters->flags);
    parameters->hErrNode_out = NULL;
    parameters->result_out = status ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return status;
}

CUresult cuGraphInstantiate_v2(CUgraphExec *result, CUgraph graph, CUgraphNode *culprit, char *log,
                               size_t log_size)
{
    if (culprit)
        *culprit = NULL;
    if (log && log_size)
        log[0] = '\0';
    return cuGraphInstantiateWithFlags(result, graph, 0);
}

CUresult cuGraphExecDestroy(CUgraphExec handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct executable *executable;
    const CUresult status = find_executable(handle, &executable);
    if (!status)
        object_destroy(executable);
    return status;
}

CUresult cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t *flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct executable *executable;
    const CUresult status = find_executable(handle, &executable) ?: require(flags);
    if (!status)
        *flags = executable->flags;
    return status;
}

CUresult cuGraphUpload(CUgraphExec handle, CUstream stream_handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct executable *executable;
    struct stream *stream;
    return find_executable(handle, &executable) ?: stream_find(stream_handle, &stream);
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct executable *executable;
    struct stream *stream;
    struct plan plan = {0};
    CUresult status = find_executable(handle, &executable)
                          ?: stream_find(stream_handle, &stream)
                          ?: capture_forbid_on(stream) ?: plan_graph(&plan, executable->graph);
    /* Library calls leave no nodes, so a kernel may lie between any two steps. */
    contents_kernel_ran();
    for (size_t i = 0; !status && i < plan.count; i++) {
        status = work_run(&plan.steps[i]);
        contents_kernel_ran();
    }
    free(plan.steps);
    return status;
}

static CUresult find_clone(CUgraphExec handle, CUgraphNode original, struct node **clone)
{
    struct executable *executable;
    struct node *node;
    return find_executable(handle, &executable)
               ?: node_find(original, &node)
               ?: require((*clone = graph_clone_of(executable->graph, node)));
}

CUresult cuGraphExecNodeSetParams(CUgraphExec handle, CUgraphNode original, CUgraphNodeParams *work)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    return find_clone(handle, original, &node) ?: node_set(node, work);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec handle, CUgraphNode original, unsigned int enabled)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    const CUresult status = find_clone(handle, original, &node)
                                ?: require(node->work.type <= CU_GRAPH_NODE_TYPE_MEMSET);
    if (!status)
        node->disabled = !enabled;
    return status;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec handle, CUgraphNode original, unsigned int *enabled)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    const CUresult status = find_clone(handle, original, &node) ?: require(enabled);
    if (!status)
        *enabled = !node->disabled;
    return status;
}

/* Nodes pair up in the order in which they were added. */
static CUgraphExecUpdateResultInfo compare(const struct graph *old, const struct graph *new)
{
    if (old->count != new->count)
        return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    for (size_t i = 0; i < new->count; i++)
        new->nodes[i]->twin = old->nodes[i];
    for (size_t i = 0; i < new->count; i++) {
        const struct node *node = new->nodes[i], *twin = node->twin;
        bool same_edges = node->edge_count == twin->edge_count;
        for (size_t k = 0; same_edges && k < node->edge_count; k++)
            same_edges = node->edges[k].from->twin == twin->edges[k].from;
        if (!same_edges || node->work.type != twin->work.type)
            return (CUgraphExecUpdateResultInfo){
                .result = same_edges ? CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED
                                     : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
                .errorNode = (CUgraphNode)node};
    }
    return (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

CUresult cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph graph_handle,
                              CUgraphExecUpdateResultInfo *outcome)
{
    SCOPED_LOCK guard = driver_lock();
    struct executable *executable;
    struct graph *graph;
    CUresult status =
        find_executable(handle, &executable) ?: graph_find(graph_handle, &graph) ?: require(outcome);
    if (status)
        return status;
    *outcome = compare(executable->graph, graph);
    for (size_t i = 0; !outcome->result && i < graph->count; i++)
        if (node_copy(executable->graph->nodes[i], graph->nodes[i]))
            outcome->result = CU_GRAPH_EXEC_UPDATE_ERROR;
    return outcome->result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec handle, CUgraph graph, CUgraphNode *culprit,
                           CUgraphExecUpdateResult *result)
{
    CUgraphExecUpdateResultInfo outcome = {.result = CU_GRAPH_EXEC_UPDATE_ERROR};
    const CUresult status = cuGraphExecUpdate_v2(handle, graph, &outcome);
    if (culprit)
        *culprit = outcome.errorNode;
    if (result)
        *result = outcome.result;
    return status;
}
