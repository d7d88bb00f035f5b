/*
 * A kernel's registers, shared memory and stack on a device that would get it as PTX. They come
 * from NVIDIA's ptxas or nvJitLink, run in a process of its own, or from the cache on disk.
 */
#pragma once

#include <pthread.h>

#include "policy/code/common/kernel_facts.h"
#include "policy/code/fatbin/ptxas_options.h"
#include "policy/code/ptx/index.h"

/* One PTX text. It keeps nothing of the entry. Threads may share it once its options are set. */
struct ptx_source {
    struct text text;
    struct ptxas_options options;
    struct code_target target;
    bool was_in_cubin;
    pthread_mutex_t index_lock;
    bool is_indexed;
    struct ptx_index index;
};

/* Of a PTX entry, or of a cubin that holds its own PTX. NULL on failure. */
struct ptx_source *ptx_source_open(const struct code_entry *entry, struct error *error);
void ptx_source_close(struct ptx_source *source);

/* `choice`, here and below, is the value of --ptx-compiler, or NULL. */
bool compiler_is_off(const char *choice);

/*
 * Optional. It reads the environment now, so that a thread of ours need not while the program
 * changes it.
 */
void compiler_prepare(const char *choice);

/*
 * Fills in `registers`, `static_shared`, `local_bytes` and `is_estimate`. It waits for the
 * compiler, which may take seconds. The error is a whole sentence for the user, and names no
 * kernel, so that one cause is said once. Safe from any thread with a stack of a usual size.
 *
 * PTX that the device cannot load is first rewritten for it. That this may be impossible is to be
 * expected, and leaves the error empty.
 */
bool compiler_measure(const char *choice, struct ptx_source *source, const char *symbol,
                      int32_t arch, struct kernel_facts *facts, struct error *error);
