/* The program's live allocations, in an ordered tree, and what they add up to on each GPU. */
#pragma once

#include <cuda.h>

#include "policy/rules/memory.h"
#include "shim/preload/registry/memory_history.h"

struct memory_block {
    uint64_t start; /* an address; for physical memory or an object, its handle */
    uint64_t size;
    enum memory_kind kind;
    int32_t device;
    CUcontext context;            /* the one that frees it when it is destroyed, or NULL */
    struct allocation_site *site; /* or NULL */
    bool in_graph; /* only its address: the memory of all graphs counts as one object */
};

/* Each add returns false if memory ran out. An address block replaces any that it overlaps. */
bool memory_map_add(const struct memory_block *block);

/* The block that holds this address, anywhere within it. */
bool memory_map_find(uint64_t address, struct memory_block *block);

/* Removes the block that starts here, and gives it back. */
bool memory_map_take(uint64_t address, struct memory_block *block);

/* From cuMemCreate. It counts until it has been both released and unmapped. */
bool memory_map_add_physical(const struct memory_block *block);
void memory_map_release_physical(uint64_t handle);
void memory_map_retain_physical(uint64_t address, uint64_t handle);
bool memory_map_add_mapping(uint64_t address, uint64_t size, uint64_t handle);
void memory_map_unmap(uint64_t address, uint64_t size);

/* Device memory with no address, such as an array's. */
bool memory_map_add_object(const struct memory_block *block);
void memory_map_remove_object(uint64_t handle);
uint64_t memory_map_object_size(uint64_t handle); /* 0 if there is none */

void memory_map_drop_context(CUcontext context);

/* Bytes of device memory. */
uint64_t memory_map_live(int32_t device);

/* The most that was ever live on any one GPU. */
uint64_t memory_map_peak(void);
