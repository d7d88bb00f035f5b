/*
 * What compilers have said, kept in $XDG_CACHE_HOME/cuvet, or ~/.cache/cuvet. It is one file of
 * fixed slots, so it cannot grow and needs no lock: a slot that two writers tore, or that was
 * damaged, fails its checksum and counts as empty. A cache that cannot be used only costs time.
 */
#pragma once

#include "policy/base/base.h"

struct cache_key {
    uint64_t job;      /* a hash of the PTX, the kernel's name, the target and the options */
    uint64_t compiler; /* one of the compiler's build */
};

struct kernel_usage {
    int64_t registers;
    int64_t static_shared;
    int64_t local_bytes;
};

/* Reads the environment, which is then not read again. */
void disk_cache_note_place(void);

bool disk_cache_find(struct cache_key key, struct kernel_usage *usage);
void disk_cache_store(struct cache_key key, const struct kernel_usage *usage);
