#include "shim/dryrun/driver/user_object.h"

#include "shim/dryrun/driver/gpu.h"

struct user_object {
    struct object object;
    void *data;
    CUhostFn destroy;
    uint64_t of_program, of_graphs; /* references */
};

/* A graph's references to one user object. Owned by the graph. */
struct hold {
    struct object object;
    struct user_object *held;
    uint64_t count;
};

/* The lock stays held: CUDA does not let a destructor call it. */
static void drop_if_unused(struct user_object *user)
{
    if (user->of_program || user->of_graphs)
        return;
    user->destroy(user->data);
    object_destroy(user);
}

static void release_hold(void *object)
{
    const struct hold *hold = object;
    hold->held->of_graphs -= hold->count;
    drop_if_unused(hold->held);
}

static struct hold *find_hold(const struct object *graph, const struct user_object *user)
{
    for (struct object *owned = graph->owned; owned; owned = owned->next)
        if (owned->kind == OBJECT_HOLD && ((struct hold *)owned)->held == user)
            return (struct hold *)owned;
    return NULL;
}

static CUresult add_hold(struct object *graph, struct user_object *user, uint64_t count)
{
    struct hold *hold =
        find_hold(graph, user) ?: object_new(OBJECT_HOLD, sizeof *hold, graph, release_hold);
    if (!hold)
        return CUDA_ERROR_OUT_OF_MEMORY;
    hold->held = user;
    hold->count += count;
    user->of_graphs += count;
    return CUDA_SUCCESS;
}

CUresult user_objects_copy(struct object *clone, const struct object *graph)
{
    CUresult status = CUDA_SUCCESS;
    for (const struct object *owned = graph->owned; !status && owned; owned = owned->next)
        if (owned->kind == OBJECT_HOLD)
            status = add_hold(clone, ((const struct hold *)owned)->held,
                              ((const struct hold *)owned)->count);
    return status;
}

static CUresult find(CUuserObject handle, unsigned int count, struct user_object **user)
{
    *user = object_find(handle, OBJECT_USER);
    return driver_ready() ?: require(*user && count && count <= INT32_MAX);
}

CUresult cuUserObjectCreate(CUuserObject *handle, void *data, CUhostFn destroy, unsigned int count,
                            unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    const CUresult status = driver_ready()
                                ?: require(handle && destroy && count && count <= INT32_MAX &&
                                           flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status)
        return status;
    struct user_object *user = object_new(OBJECT_USER, sizeof *user, NULL, NULL);
    if (!user)
        return CUDA_ERROR_OUT_OF_MEMORY;
    user->data = data;
    user->destroy = destroy;
    user->of_program = count;
    *handle = (CUuserObject)user;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRetain(CUuserObject handle, unsigned int count)
{
    SCOPED_LOCK guard = driver_lock();
    struct user_object *user;
    const CUresult status = find(handle, count, &user);
    if (!status)
        user->of_program += count;
    return status;
}

CUresult cuUserObjectRelease(CUuserObject handle, unsigned int count)
{
    SCOPED_LOCK guard = driver_lock();
    struct user_object *user;
    const CUresult status = find(handle, count, &user) ?: require(count <= user->of_program);
    if (status)
        return status;
    user->of_program -= count;
    drop_if_unused(user);
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph_handle, CUuserObject handle, unsigned int count,
                                 unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct user_object *user;
    struct object *graph = object_find(graph_handle, OBJECT_GRAPH);
    const uint64_t moved = flags & CU_GRAPH_USER_OBJECT_MOVE ? count : 0;
    const CUresult status = find(handle, count, &user)
                                ?: require(graph && moved <= user->of_program)
                                ?: add_hold(graph, user, count);
    if (!status)
        user->of_program -= moved;
    return status;
}

CUresult cuGraphReleaseUserObject(CUgraph graph_handle, CUuserObject handle, unsigned int count)
{
    SCOPED_LOCK guard = driver_lock();
    struct user_object *user;
    const struct object *graph = object_find(graph_handle, OBJECT_GRAPH);
    const CUresult status = find(handle, count, &user);
    struct hold *hold = graph ? find_hold(graph, user) : NULL;
    if (status || !hold || hold->count < count)
        return status ?: CUDA_ERROR_INVALID_VALUE;
    hold->count -= count;
    user->of_graphs -= count;
    if (!hold->count)
        object_destroy(hold);
    return CUDA_SUCCESS;
}
