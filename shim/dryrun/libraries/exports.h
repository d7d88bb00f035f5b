/*
 * Takes over the exported functions of one of NVIDIA's libraries, in memory only. The program has
 * loaded it as it always does, by name or by path. Before its constructors run, its symbols and the
 * references that the loader has already bound are pointed at thunks.
 */
#pragma once

#include <stdatomic.h>

#include "policy/base/base.h"

enum library_id {
#define LIBRARY(constant, ...) LIBRARY_##constant,
#include "shim/dryrun/common/libraries.def"
#undef LIBRARY
    LIBRARY_COUNT
};

struct export
{
    const char *name;
    void *real; /* NVIDIA's function */
    const struct loaded_library *library;
    _Atomic(struct signature *) signature; /* set at the first call */
};

/* It is never unloaded. A process may hold two versions of a library. */
struct loaded_library {
    enum library_id id;
    const char *path;
    const char *soname;
    struct export *exports;
    size_t export_count;
};

struct export *exports_of_thunk(uint32_t thunk);
