/* Which context is current, and what is freed when one is destroyed. */
#pragma once

#include "shim/preload/base/call.h"

/* NULL where the call does not say which context is current now. */
CUresult context_after_switch(CUresult status, CUcontext now);

CUresult context_after_destroy(struct call *call, CUresult status, CUcontext context);
CUresult context_after_retain(struct call *call, CUresult status, CUdevice device,
                              const CUcontext *context);

/* After a reset or a release, which destroys the primary context if it was the last. */
CUresult context_after_primary(struct call *call, CUresult status, CUdevice device, bool reset);

/* Before a call that may end the context, or a device's primary one. */
void context_before_destroy(const struct call *call, CUcontext context);
void context_before_primary(const struct call *call, CUdevice device);
