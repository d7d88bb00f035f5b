/*
 * A kernel's registers, shared memory and stack on a device that would get it as PTX. They come
 * from NVIDIA's ptxas or nvJitLink, run in a process of its own, or from the cache on disk.
 */
#pragma once

#include "policy/code/common/kernel_facts.h"
#include "policy/code/fatbin/ptxas_options.h"
#include "policy/code/ptx/index.h"

/* One PTX text. It keeps nothing of the entry, and is for one thread at a time. */
struct ptx_source {
    struct text text;
    struct ptxas_options options;
    char suffix; /* of its target */
    bool is_indexed;
    struct ptx_index index;
};

/* NULL on failure. */
struct ptx_source *ptx_source_open(const struct code_entry *entry, struct error *error);
void ptx_source_close(struct ptx_source *source);

/* `choice`, here and below, is the value of --ptx-compiler, or NULL. */
bool compiler_is_off(const char *choice);

/*
 * Fills in `registers`, `static_shared`, `local_bytes` and `is_estimate`. It waits for the
 * compiler, which may take seconds. The error is a whole sentence for the user, and names no
 * kernel, so that one cause is said once. Safe from any thread.
 */
bool compiler_measure(const char *choice, struct ptx_source *source, const char *symbol,
                      int32_t arch, struct kernel_facts *facts, struct error *error);
