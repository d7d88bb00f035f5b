/*
 * Sharing with other processes. A handle describes the memory and does not lead to it: the process
 * that opens one gets blank memory of the same size, which the device is not charged for. On both
 * sides its contents count as uncomputed, since the other side may have written them.
 */
#pragma once

#include "shim/dryrun/driver/memory.h"

enum ipc_kind {
    IPC_MEMORY,
    IPC_EVENT,
    IPC_POOL_MEMORY,
    IPC_POOL,
    IPC_PHYSICAL
};

/* Makes a descriptor that holds a copy of `description`, and stores it in the int at `handle`. */
CUresult ipc_export_file(enum ipc_kind kind, const void *description, size_t size,
                         CUmemAllocationHandleType type, void *handle);

/* Reads that copy back. As in CUDA's API, `handle` is the descriptor itself. */
CUresult ipc_import_file(enum ipc_kind kind, const void *handle, CUmemAllocationHandleType type,
                         void *description, size_t size);
