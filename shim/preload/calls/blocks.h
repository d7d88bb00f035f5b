/* The program's live allocations, in an ordered tree, and what they add up to on each GPU. */
#pragma once

#include <cuda.h>

#include "policy/rules/memory.h"

struct block {
    uint64_t start; /* an address; for physical memory, its handle */
    uint64_t size;
    enum memory_kind kind;
    int32_t device;
    CUcontext context; /* the one that it dies with, or NULL */
};

/* Each add returns false if memory ran out. An address block replaces any that it overlaps. */
bool blocks_add(const struct block *block);

/* The block that holds this address, anywhere within it. */
bool blocks_find(uint64_t address, struct block *block);

/* Removes the block that starts here, and gives it back. */
bool blocks_take(uint64_t address, struct block *block);

/* From cuMemCreate. It counts until it has been both released and unmapped. */
bool blocks_add_physical(const struct block *block);
void blocks_release_physical(uint64_t handle);
bool blocks_map(uint64_t address, uint64_t size, uint64_t handle);
void blocks_unmap(uint64_t address, uint64_t size);

void blocks_drop_context(CUcontext context);

/* Bytes of device memory. */
uint64_t blocks_live(int32_t device);

/* The most that was ever live on any one GPU. */
uint64_t blocks_peak(void);
