/* Allocations, frees, and hints on where managed memory should live. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/calls/other_devices.h"
#include "shim/preload/registry/memory_map.h"

enum allocation_source {
    SOURCE_CONTEXT, /* it is freed with the current context */
    SOURCE_STREAM,  /* the pool of the stream's device */
    SOURCE_POOL,    /* a pool that may lie anywhere */
    SOURCE_PHYSICAL /* cuMemCreate: it names its place, and needs no context */
};

struct allocation_call {
    struct call call;
    enum memory_kind kind;
    enum allocation_source source;
    uint64_t size;
    CUstream stream;
    int32_t device; /* for SOURCE_PHYSICAL; otherwise filled in */
    const struct process_state *process;
    struct allocator allocator; /* filled in if there are other devices to judge */
};

enum answer allocation_before(struct allocation_call *call);

/* `start` points to the 64-bit address or handle. It is read only after a success. */
CUresult allocation_after(struct allocation_call *call, CUresult status, const void *start);

/* The product, kept negative or huge where it overflows, as the rules should see it. */
uint64_t allocation_area(uint64_t width, uint64_t height);

/* A block is forgotten before it is freed, since another thread may get its address at once. */
struct free_call {
    struct call call;
    bool taken;
    struct memory_block block;
};

void free_before(struct free_call *call, uint64_t address);
CUresult free_after(struct free_call *call, CUresult status);

/* After cuMemMap. */
CUresult mapping_after(struct call *call, CUresult status, uint64_t address, uint64_t size,
                       uint64_t handle);

/* A prefetch or advice. `device` is the GPU that it names; negative if it names none. */
struct migration_call {
    struct call call;
    int32_t device;
    bool is_prefetch;
};

enum answer migration_before(struct migration_call *call);
CUresult migration_after(struct migration_call *call, CUresult status);
