/* Modules on their way into and out of the driver. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/registry/handles.h"

struct load_call {
    struct call call;
    enum handle_kind kind;
    const void *image; /* load_before() may put a replacement here */
    const char *path;  /* for a load from a file, in place of the image */
    struct {
        unsigned int count;
        const CUjit_option *options;
        void *const *values;
    } jit;
    struct jit_line jit_line; /* the same, read before the driver writes its answers over them */
    const void *original;
    struct loaded_module *module;
    const struct process_state *process;
};

/* With ANSWER_FORWARD_CHANGED, the hook is to load `image`. */
enum answer load_before(struct load_call *call);

/*
 * True if the driver refused our replacement. The original is then back in `image`, and the
 * hook loads that. `handle` points to what the driver gave.
 */
bool load_must_retry(struct load_call *call, CUresult status, void *handle);
CUresult load_after(struct load_call *call, CUresult status, const void *handle);

/* Loads the replacement for a module that the program named by its path. */
CUresult load_replacement(const struct load_call *call, void *handle);

/* Before the driver is told, since it may then reuse the handles at once. */
struct unload_call {
    struct call call;
    struct loaded_module *module;
};

void unload_before(struct unload_call *call, const void *handle);
CUresult unload_after(struct unload_call *call, CUresult status);
