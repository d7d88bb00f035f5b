/* Which module or kernel each of the driver's handles stands for. */
#pragma once

#include "shim/preload/calls/loaded_module.h"
#include "shim/preload/calls/world.h"

enum handle_kind {
    HANDLE_LIBRARY,
    HANDLE_MODULE,
    HANDLE_KERNEL,  /* a CUkernel, which serves every context */
    HANDLE_FUNCTION /* a CUfunction, which belongs to one */
};

/* Whoever gets one holds a reference to `module`. */
struct meaning {
    enum handle_kind kind;
    struct loaded_module *module;
    struct loaded_kernel *kernel; /* NULL for a library or a module */
};

/* Takes a reference of its own. `context` is the one that the handle dies with, or NULL. */
void handles_add(const void *handle, struct meaning meaning, CUcontext context);
bool handles_find(const void *handle, struct meaning *meaning);

/* As handles_find(), but asks the driver about a kernel that no hook has seen handed out. */
bool handles_find_kernel(const struct world *world, const void *handle, const void *caller,
                         struct meaning *meaning);

/* Each also makes every thread forget what it had cached. */
void handles_drop_module(const void *handle);
void handles_drop_context(CUcontext context);
