/*
 * Everything that the driver hands out a handle for. A handle is the object's address, and is
 * looked up before it is used, so a stale or foreign one gets an error. Objects form a tree:
 * destroying one destroys all that it owns.
 *
 * One lock guards the whole driver. Exports take it; the functions in its headers expect it held.
 */
#pragma once

#include <uthash.h>

#include "policy/base/base.h"
#include "shim/dryrun/common/driver_api.h"

enum object_kind {
    OBJECT_CONTEXT,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_CAPTURE,
    OBJECT_LIBRARY,
    OBJECT_KERNEL,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_ALLOCATION,
    OBJECT_POOL,
    OBJECT_RESERVATION,
    OBJECT_PHYSICAL,
    OBJECT_GRAPH,
    OBJECT_NODE,
    OBJECT_EXECUTABLE,
    OBJECT_CONDITION,
    OBJECT_USER,
    OBJECT_HOLD,
    OBJECT_ARRAY,
    OBJECT_MIPMAP,
    OBJECT_TEXTURE,
    OBJECT_SURFACE,
    OBJECT_LINK,
    OBJECT_DESCRIPTION,
    OBJECT_OPENED
};

/* The first member of every object. */
struct object {
    const void *handle;
    enum object_kind kind;
    uint64_t id; /* never reused, as addresses are */
    void (*release)(void *object);
    struct object *owner, *owned, *prev, *next;
    UT_hash_handle hh;
};

/*
 * A zeroed object, or NULL if memory ran out. `owner` and `release` may be NULL. `release` runs
 * once all that the object owns is gone.
 */
void *object_new(enum object_kind kind, size_t size, void *owner, void (*release)(void *object));
void object_destroy(void *object);
void object_destroy_owned(void *object);

/* NULL unless the handle is that of a live object of this kind. */
void *object_find(const void *handle, enum object_kind kind);

/* Any live object of this kind that `wanted` accepts. */
void *object_search(enum object_kind kind, bool (*wanted)(const void *object, const void *key),
                    const void *key);

/* A reference that may outlive its object. */
struct weak {
    const void *handle;
    uint64_t id;
};

struct weak weak_of(const void *object);
void *weak_find(struct weak weak, enum object_kind kind);

int32_t driver_lock(void);
void driver_unlock(const int32_t *guard);

/* `SCOPED_LOCK guard = driver_lock();` holds the lock to the end of the enclosing block. */
#define SCOPED_LOCK __attribute__((cleanup(driver_unlock), unused)) const int32_t

static inline CUresult require(bool condition)
{
    return condition ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
