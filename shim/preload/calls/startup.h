/* Notices a CUDA runtime and the driver starting. */
#pragma once

#include "shim/preload/base/call.h"

/*
 * A runtime, static or shared, shows itself by what it asks the driver for before it starts. Call
 * this for each driver name that is looked up; `version` is 0 for a dlsym.
 */
void startup_saw_lookup(const char *name, int32_t version);

/* The runtime asks for the driver's version once its look-ups are done. */
CUresult startup_after_version(struct call *call, CUresult status, const int *version);

CUresult startup_after_init(struct call *call, CUresult status);
