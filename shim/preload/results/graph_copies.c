#include "shim/preload/results/graph_copies.h"

#include <pthread.h>
#include <uthash.h>

#include "policy/base/array.h"
#include "shim/common/driver/copy_destination.h"
#include "shim/preload/log/log.h"
#include "shim/preload/results/copies.h"

struct copy_node {
    CUgraphNode node;
    struct host_rows rows;
    bool is_read, disabled;
};

/* In the order in which they were added to the graph, in which a dry run makes them too. */
struct copy_nodes {
    struct copy_node *items;
    size_t count, capacity;
};

struct executable {
    CUgraphExec handle;
    struct copy_nodes nodes;
    UT_hash_handle hh;
};

/* Guards the table. CUDA itself lets only one thread at a time use one executable graph. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct executable *executables;

static struct executable *find(CUgraphExec handle)
{
    struct executable *executable = NULL;
    if (!recorder_process())
        return NULL;
    pthread_mutex_lock(&lock);
    HASH_FIND_PTR(executables, &handle, executable);
    pthread_mutex_unlock(&lock);
    return executable;
}

static struct executable *add(CUgraphExec handle)
{
    struct executable *executable = calloc(1, sizeof *executable);
    if (!executable)
        return NULL;
    executable->handle = handle;
    pthread_mutex_lock(&lock);
    HASH_ADD_PTR(executables, handle, executable);
    const bool added = executable->hh.tbl;
    pthread_mutex_unlock(&lock);
    if (added)
        return executable;
    free(executable);
    return NULL;
}

static void describe(const struct driver *driver, struct copy_node *node, const CUDA_MEMCPY3D *copy)
{
    node->rows = copy_destination(copy);
    node->is_read = copy_read_target(driver, copy) != MEMORY_DEVICE;
}

static bool add_graph(const struct driver *driver, CUgraph graph, struct copy_nodes *nodes);

static bool add_node(const struct driver *driver, CUgraphNode node, struct copy_nodes *nodes)
{
    CUgraphNodeType type;
    CUgraph child;
    CUDA_MEMCPY3D copy;
    if (driver->node_type(node, &type) != CUDA_SUCCESS)
        return false;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH)
        return driver->node_child(node, &child) == CUDA_SUCCESS && add_graph(driver, child, nodes);
    if (type != CU_GRAPH_NODE_TYPE_MEMCPY)
        return true;
    if (driver->node_copy(node, &copy) != CUDA_SUCCESS ||
        !ARRAY_RESERVE(nodes->items, nodes->capacity, nodes->count + 1))
        return false;
    nodes->items[nodes->count] = (struct copy_node){.node = node};
    describe(driver, &nodes->items[nodes->count++], &copy);
    return true;
}

static bool add_graph(const struct driver *driver, CUgraph graph, struct copy_nodes *nodes)
{
    size_t count = 0;
    if (driver->graph_nodes(graph, NULL, &count) != CUDA_SUCCESS)
        return false;
    if (!count)
        return true;
    CUgraphNode *all = calloc(count, sizeof(CUgraphNode));
    bool ok = all && driver->graph_nodes(graph, all, &count) == CUDA_SUCCESS;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_node(driver, all[i], nodes);
    free(all);
    return ok;
}

void graph_copies_read(CUgraphExec handle, CUgraph graph)
{
    const struct process_state *process = recorder_process();
    if (!process)
        return;
    struct executable *executable = find(handle) ?: add(handle);
    struct copy_nodes nodes = {0};
    if (!executable || !add_graph(&process->driver, graph, &nodes)) {
        log_trouble("--record: a graph could not be read, so its copies are not recorded");
        free(nodes.items);
        graph_copies_forget(handle);
        return;
    }
    /* After an update, the program still names the nodes of the first graph. */
    for (size_t i = 0; i < nodes.count && i < executable->nodes.count; i++) {
        nodes.items[i].node = executable->nodes.items[i].node;
        nodes.items[i].disabled = executable->nodes.items[i].disabled;
    }
    free(executable->nodes.items);
    executable->nodes = nodes;
}

static struct copy_node *find_node(CUgraphExec handle, CUgraphNode node)
{
    const struct executable *executable = find(handle);
    for (size_t i = 0; executable && i < executable->nodes.count; i++)
        if (executable->nodes.items[i].node == node)
            return &executable->nodes.items[i];
    return NULL;
}

void graph_copies_set(CUgraphExec handle, CUgraphNode node, const CUDA_MEMCPY3D *copy)
{
    const struct process_state *process = recorder_process();
    struct copy_node *found = find_node(handle, node);
    if (process && found)
        describe(&process->driver, found, copy);
}

void graph_copies_enable(CUgraphExec handle, CUgraphNode node, bool enabled)
{
    struct copy_node *found = find_node(handle, node);
    if (found)
        found->disabled = !enabled;
}

void graph_copies_forget(CUgraphExec handle)
{
    struct executable *executable = find(handle);
    if (!executable)
        return;
    pthread_mutex_lock(&lock);
    HASH_DEL(executables, executable);
    pthread_mutex_unlock(&lock);
    free(executable->nodes.items);
    free(executable);
}

void graph_copies_launched(CUgraphExec handle, CUstream stream)
{
    const struct process_state *process = recorder_process();
    const struct executable *executable = find(handle);
    if (!process || !executable || stream_is_capturing(&process->driver, stream))
        return;
    for (size_t i = 0; i < executable->nodes.count; i++) {
        const struct copy_node *node = &executable->nodes.items[i];
        if (node->is_read && !node->disabled)
            pending_add(node->rows, stream);
    }
}
