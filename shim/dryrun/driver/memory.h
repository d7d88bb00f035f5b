/* Allocations of every kind, found by any address inside them, and each device's account. */
#pragma once

#include "policy/rules/memory.h"
#include "shim/dryrun/driver/backing.h"
#include "shim/dryrun/driver/context.h"

enum origin {
    ORIGIN_ALLOCATED,
    ORIGIN_REGISTERED,
    ORIGIN_VARIABLE,
    ORIGIN_POOL,
    ORIGIN_GRAPH,
    ORIGIN_MAPPED,
    ORIGIN_ARRAY,
    ORIGIN_OPENED /* another process's; see ipc.h */
};

struct allocation {
    struct object object;
    uint8_t *base;
    size_t size;
    enum memory_kind kind;
    enum origin origin;
    enum backing backing;
    struct gpu *gpu;
    bool charged;     /* counted as used. One of a graph is so from its node's run to its free */
    bool exposed;     /* a kernel may know its address; see contents.h */
    bool staging;     /* pinned memory that has been one end of a copy */
    bool shared;      /* another process may write it at any time */
    uint32_t holders; /* the graph nodes that stand for it */
    uint32_t flags;
    struct weak source; /* its pool, or the physical memory that it maps */
    /* Called as it goes, for what the pool or the mapping must undo. */
    void (*undo)(struct allocation *allocation);
    struct managed_hints *hints;
    const char *variable; /* its symbol */
};

static inline CUdeviceptr allocation_address(const struct allocation *allocation)
{
    return (CUdeviceptr)(uintptr_t)allocation->base;
}

/* Whether the device grants a request now, and its count of what it has granted. */
CUresult memory_admit(const struct gpu *gpu, enum memory_kind kind, size_t size);
void memory_charge(struct gpu *gpu, enum memory_kind kind, size_t size);
void memory_refund(struct gpu *gpu, enum memory_kind kind, size_t size);

/* Judges, backs and charges a request that is not empty. `owner` may be NULL. */
CUresult allocation_new(void *owner, struct gpu *gpu, enum memory_kind kind, enum origin origin,
                        size_t size, struct allocation **allocation);

/* Enters memory that exists already, as BACKING_FOREIGN. Refuses an overlap as an invalid value. */
CUresult allocation_enter(void *owner, struct gpu *gpu, enum memory_kind kind, enum origin origin,
                          uint8_t *base, size_t size, struct allocation **allocation);

void allocation_set_charged(struct allocation *allocation, bool charged);

/* The one that holds this address, or NULL. */
struct allocation *allocation_at(CUdeviceptr address);

/* The one that begins at this address, or NULL. */
struct allocation *allocation_from(CUdeviceptr address);

/* What cuMemFree may free at this address. */
CUresult allocation_freeable(CUdeviceptr address, struct allocation **allocation);
void allocation_free(struct allocation *allocation);

/* Whether a range lies in one allocation, or in neighbouring mappings that may be accessed. */
bool memory_covers(CUdeviceptr address, size_t size);
