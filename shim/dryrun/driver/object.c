#include "shim/dryrun/driver/object.h"

#include <pthread.h>
#include <utlist.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct object *objects;
static uint64_t last_id;

int32_t driver_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void driver_unlock(const int32_t *guard)
{
    (void)guard;
    pthread_mutex_unlock(&lock);
}

void *object_new(enum object_kind kind, size_t size, void *owner, void (*release)(void *object))
{
    struct object *object = calloc(1, size);
    if (!object)
        return NULL;
    *object = (struct object){
        .handle = object, .kind = kind, .id = ++last_id, .release = release, .owner = owner};
    HASH_ADD_PTR(objects, handle, object);
    if (!object->hh.tbl) {
        free(object);
        return NULL;
    }
    if (owner)
        DL_APPEND(object->owner->owned, object);
    return object;
}

/* The analyser cannot follow the invariants of uthash's and utlist's macros. */
// NOLINTBEGIN(clang-analyzer-core.NullDereference,clang-analyzer-unix.Malloc)
void object_destroy_owned(void *object)
{
    const struct object *owner = object;
    while (owner->owned)
        object_destroy(owner->owned->prev); /* newest first: it may refer to older ones */
}

void object_destroy(void *doomed)
{
    struct object *object = doomed;
    if (!object)
        return;
    object_destroy_owned(object);
    if (object->owner)
        DL_DELETE(object->owner->owned, object);
    HASH_DEL(objects, object);
    if (object->release)
        object->release(object);
    free(object);
}
// NOLINTEND(clang-analyzer-core.NullDereference,clang-analyzer-unix.Malloc)

void *object_find(const void *handle, enum object_kind kind)
{
    struct object *object;
    HASH_FIND_PTR(objects, &handle, object);
    return object && object->kind == kind ? object : NULL;
}

void *object_search(enum object_kind kind, bool (*wanted)(const void *object, const void *key),
                    const void *key)
{
    for (struct object *object = objects; object; object = object->hh.next)
        if (object->kind == kind && wanted(object, key))
            return object;
    return NULL;
}

struct weak weak_of(const void *object)
{
    return (struct weak){object, object ? ((const struct object *)object)->id : 0};
}

void *weak_find(struct weak weak, enum object_kind kind)
{
    struct object *object = weak.handle ? object_find(weak.handle, kind) : NULL;
    return object && object->id == weak.id ? object : NULL;
}
