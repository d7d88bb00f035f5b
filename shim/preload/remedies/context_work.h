/* Loading code of our own into one of the program's contexts, in the middle of its launch. */
#pragma once

#include "shim/preload/registry/process_state.h"

/* The context that a launch on this stream runs in, or NULL. */
CUcontext context_of_stream(const struct driver *driver, CUstream stream);

/*
 * Calls `work` with the context current, with stack enough for the driver's compiler, and without
 * breaking a stream capture. False if `work` says so, or if it could not be called; `why` says
 * that.
 */
bool context_work(const struct driver *driver, CUcontext context, bool (*work)(void *argument),
                  void *argument, struct error *why);

/* True for success. Otherwise `why` gets "the driver answered STATUS when WHAT". */
bool context_work_answered(const struct driver *driver, CUresult status, const char *what,
                           struct error *why);
