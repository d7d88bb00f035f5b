/* Reading and changing which nodes a graph has, and how they are joined. */
#include "shim/dryrun/driver/graph.h"

/* The API's way to list: without arrays it counts, and with them it fills what fits. */
struct listing {
    CUgraphNode *from, *to;
    CUgraphEdgeData *data;
    size_t *count, found;
};

static void list(struct listing *listing, struct node *from, struct node *to,
                 const CUgraphEdgeData *data)
{
    const size_t at = listing->found++;
    if ((!listing->from && !listing->to) || at >= *listing->count)
        return;
    if (listing->from)
        listing->from[at] = (CUgraphNode)from;
    if (listing->to)
        listing->to[at] = (CUgraphNode)to;
    if (listing->data && data)
        listing->data[at] = *data;
}

static CUresult finish(struct listing *listing)
{
    const size_t found = listing->found;
    const bool filling = listing->from || listing->to;
    while (filling && listing->found < *listing->count)
        list(listing, NULL, NULL, NULL);
    if (!filling || found < *listing->count)
        *listing->count = found;
    return CUDA_SUCCESS;
}

/* The edges that start at `from` and end at `to`; NULL is any node. */
static CUresult list_edges(const struct graph *graph, const struct node *from,
                           const struct node *to, struct listing listing)
{
    if (!listing.count)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < graph->count; i++) {
        struct node *node = graph->nodes[i];
        for (size_t k = 0; (!to || to == node) && k < node->edge_count; k++)
            if (!from || from == node->edges[k].from)
                list(&listing, node->edges[k].from, node, &node->edges[k].data);
    }
    return finish(&listing);
}

static CUresult list_nodes(CUgraph handle, bool roots_only, struct listing listing)
{
    SCOPED_LOCK guard = driver_lock();
    struct graph *graph;
    const CUresult status = graph_find(handle, &graph) ?: require(listing.count);
    for (size_t i = 0; !status && i < graph->count; i++)
        if (!roots_only || !graph->nodes[i]->edge_count)
            list(&listing, graph->nodes[i], NULL, NULL);
    return status ?: finish(&listing);
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count)
{
    return list_nodes(handle, false, (struct listing){.from = nodes, .count = count});
}

CUresult cuGraphGetRootNodes(CUgraph handle, CUgraphNode *nodes, size_t *count)
{
    return list_nodes(handle, true, (struct listing){.from = nodes, .count = count});
}

CUresult cuGraphGetEdges_v2(CUgraph handle, CUgraphNode *from, CUgraphNode *to,
                            CUgraphEdgeData *data, size_t *count)
{
    SCOPED_LOCK guard = driver_lock();
    struct graph *graph;
    return graph_find(handle, &graph)
               ?: list_edges(graph, NULL, NULL, (struct listing){from, to, data, count, 0});
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode handle, CUgraphNode *from, CUgraphEdgeData *data,
                                       size_t *count)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    return node_find(handle, &node)
               ?: list_edges(node->graph, NULL, node, (struct listing){from, NULL, data, count, 0});
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode handle, CUgraphNode *to, CUgraphEdgeData *data,
                                         size_t *count)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    return node_find(handle, &node)
               ?: list_edges(node->graph, node, NULL, (struct listing){NULL, to, data, count, 0});
}

static CUresult change_edges(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                             const CUgraphEdgeData *data, size_t count, bool add)
{
    SCOPED_LOCK guard = driver_lock();
    struct graph *graph;
    CUresult status = graph_find(handle, &graph) ?: require(!count || (from && to));
    for (size_t i = 0; !status && i < count; i++) {
        struct node *start, *end;
        status = node_find(from[i], &start)
                     ?: node_find(to[i], &end)
                     ?: require(end->graph == graph)
                     ?: add ? node_add_edge(end, start, data ? &data[i] : NULL)
                            : require(node_remove_edge(end, start));
    }
    return status;
}

CUresult cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *data, size_t count)
{
    return change_edges(handle, from, to, data, count, true);
}

CUresult cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode *from,
                                      const CUgraphNode *to, const CUgraphEdgeData *data,
                                      size_t count)
{
    return change_edges(handle, from, to, data, count, false);
}

CUresult cuGraphDestroyNode(CUgraphNode handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct node *node;
    const CUresult status = node_find(handle, &node);
    if (status)
        return status;
    struct graph *graph = node->graph;
    const size_t before = graph->count;
    graph->count = 0;
    for (size_t i = 0; i < before; i++) {
        node_remove_edge(graph->nodes[i], node);
        if (graph->nodes[i] != node)
            graph->nodes[graph->count++] = graph->nodes[i];
    }
    object_destroy(node);
    return CUDA_SUCCESS;
}
