/* How CUDA starts, or fails to: init-failed and driver-too-old. */
#pragma once

#include "shim/preload/calls/call.h"

/*
 * A runtime, static or shared, shows itself by what it asks the driver for before it starts. Tell
 * of each driver name that is looked up; `version` is 0 for a dlsym.
 */
void startup_saw_lookup(const char *name, int32_t version);

/* The runtime asks for the driver's version once its look-ups are done. */
CUresult startup_after_version(struct call *call, CUresult status, const int *version);

CUresult startup_after_init(struct call *call, CUresult status);

/* Each reports only if nothing has said yet why CUDA did not start in this process. */
void startup_report_failure(const char *api, int32_t status);
void startup_report_runtime_failure(const char *api, int32_t major);
