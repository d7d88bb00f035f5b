/*
 * A module that the program has handed to the driver, and its kernels. Its images are read when
 * first asked for. Only the atomic members and those under the lock change once it has been
 * registered.
 */
#pragma once

#include <stdatomic.h>
#include <uthash.h>

#include "policy/fallback/fallback.h"
#include "policy/rules/kernel_judge.h"
#include "shim/common/compiler/jit_line.h"

/* Who last lowered a kernel's dynamic shared memory limit. */
struct limit_setter {
    int64_t bytes;
    int64_t from;   /* the limit that it replaced */
    int64_t thread; /* its id in the kernel */
    char who[200];
};

/* It lasts as long as its module. */
struct loaded_kernel {
    struct loaded_module *module;
    _Atomic uint64_t judged_on;         /* a bit for each GPU on which its code has been judged */
    _Atomic int64_t last_limit;         /* the last opt-in, or UNKNOWN */
    _Atomic uint64_t attribute_changes; /* how often its attributes have been set */
    _Atomic int64_t repair_logged[REPAIR_COUNT]; /* the largest value logged for each, or UNKNOWN */
    _Atomic uint32_t repairs_refused, repairs_elsewhere; /* those of which that has been logged */
    _Atomic uint32_t least_y, least_z;
    _Atomic uint32_t asked;      /* what the program has asked about it: a set of enum question */
    _Atomic bool announced;      /* its fallback or substitute has been logged */
    struct limit_setter *setter; /* under the lock */
    _Atomic bool has_first_site;
    struct text first_site;                /* the site key of its first launch; under the lock */
    _Atomic(struct estimates *) estimates; /* NULL until they are asked for */
    UT_hash_handle hh;
    char symbol[];
};

struct loaded_module {
    _Atomic size_t references;
    const char *object;        /* the file that it came from, or NULL */
    bool vendor;               /* one of NVIDIA's own libraries */
    bool compiled_at_run_time; /* for this device alone, as by Triton or NVRTC */
    struct code_module code;   /* no entries if its bytes could not be had */
    struct text copy;          /* the bytes, if they lay where the program may free them */
    struct text source;        /* "path:line" of its one kernel, if it was compiled at run time */
    struct jit_line jit;       /* the options with which it was loaded */
    _Atomic(struct code_image *) *images;
    _Atomic(struct code_image *) fault_image;

    struct text replacement; /* what the driver was given in its place, if anything */
    struct fallback lowered;
    int32_t lowered_arch;
    bool lowered_for_all; /* no device runs the original */
    bool takes_locks;     /* it has lowered 128-bit atomics */

    _Atomic bool failure_is_logged;     /* the driver could not load it */
    _Atomic bool failed_without_kernel; /* that first showed in a call that names no kernel */

    struct loaded_kernel *kernels; /* under the lock */
    struct shared_ptx *ptx_in_use; /* under the lock */
    struct handle *handles;        /* under the lock */
};

/*
 * Each has one reference, or is NULL if memory ran out. `image` is what the driver is given, or
 * NULL if that is not known; `caller` is where the load was asked for.
 */
struct loaded_module *loaded_module_open(const void *image, const void *caller);
struct loaded_module *loaded_module_open_file(const char *path, const void *caller);

struct loaded_module *loaded_module_hold(struct loaded_module *module);
void loaded_module_release(struct loaded_module *module);

/* Its object, for messages. Never NULL. */
const char *loaded_module_name(const struct loaded_module *module);

/* Finds or adds it. NULL if memory ran out. */
struct loaded_kernel *loaded_module_kernel(struct loaded_module *module, const char *symbol);

/* The case to put to the kernel judge, with this module as its source. `symbol` may be NULL. */
struct kernel_case loaded_module_case(struct loaded_module *module, const struct device *device,
                                      const char *symbol, enum kernel_evidence evidence);

/* With behaviour. NULL for a NULL entry, and for one that cannot be read, which is said once. */
const struct code_image *loaded_module_image(struct loaded_module *module,
                                             const struct code_entry *entry);

/* The kernel in that entry's image, or NULL. */
const struct code_kernel *loaded_module_find(struct loaded_module *module,
                                             const struct code_entry *entry, const char *symbol);

/* The kernel as the module's PTX has it, or NULL if a quick search finds no misused atomic there.
 */
const struct code_kernel *loaded_module_ptx_with_faults(struct loaded_module *module, int32_t arch,
                                                        const char *symbol);

/* Some entry that can be read, PTX if there is any; or NULL. */
const struct code_entry *loaded_module_any_entry(const struct loaded_module *module, int32_t arch);
