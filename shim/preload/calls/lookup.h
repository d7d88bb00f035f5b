/* Handles that the driver derives from others: kernels by name, and their per-context forms. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/registry/handles.h"

/* After cuLibraryGetKernel or cuModuleGetFunction. May change the status and `*handle`. */
CUresult lookup_after_kernel(struct call *call, CUresult status, enum handle_kind kind,
                             void *handle, const void *owner, const char *symbol);

/* After cuLibraryGetModule or cuKernelGetFunction: `*handle` is `source` in the current context. */
CUresult lookup_after_context_form(struct call *call, CUresult status, enum handle_kind kind,
                                   const void *handle, const void *source);
