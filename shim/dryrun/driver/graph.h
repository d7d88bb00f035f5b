/* Graphs. A graph owns its nodes, and a child node its copy of the child. */
#pragma once

#include "shim/dryrun/driver/stream.h"

struct edge {
    struct node *from;
    CUgraphEdgeData data;
};

struct node {
    struct object object;
    struct graph *graph;
    struct weak original; /* the node that it was cloned from */
    CUgraphNodeParams work;
    struct launch_attributes *attributes;
    void **arguments;       /* a kernel's: the pointers that `work` hands out, then the bytes */
    CUgraph *bodies;        /* a conditional node's, which it owns */
    struct weak allocation; /* an allocation node's */
    struct edge *edges;     /* what it depends on */
    size_t edge_count, edge_capacity;
    bool disabled, captured;

    /* For whoever walks the graph. */
    bool marked;
    struct node *twin;
};

struct graph {
    struct object object;
    struct node **nodes; /* in the order in which they were added */
    size_t count, capacity;
    bool is_body; /* of a conditional node */
};

/* NULL if memory ran out. `owner` may be NULL. */
struct graph *graph_new(void *owner);
CUresult graph_clone(const struct graph *graph, void *owner, struct graph **clone);
CUresult graph_find(CUgraph handle, struct graph **graph);
struct node *graph_clone_of(const struct graph *clone, const struct node *original);

/* Checks the work and adds a copy. An allocation gets its address. `data` may be NULL. */
CUresult graph_add(struct graph *graph, const CUgraphNode *dependencies,
                   const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *work,
                   const struct launch_attributes *attributes, CUgraphNode *node);

CUresult node_find(CUgraphNode handle, struct node **node);
CUresult node_add_edge(struct node *to, struct node *from, const CUgraphEdgeData *data);
bool node_remove_edge(struct node *to, const struct node *from);

/* Gives a node a copy of work of its own type; the first checks it. Nothing changes on failure. */
CUresult node_set(struct node *node, const CUgraphNodeParams *work);
CUresult node_copy(struct node *node, const struct node *from);
