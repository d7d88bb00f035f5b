/* Launching kernels and asking about them, in the way of this runtime's major version. */
#pragma once

#include "shim/dryrun/runtime/registry.h"

/* What goes to the driver for a host function: a CUkernel from 13, a CUfunction from 12. */
cudaError_t kernel_handle(const void *host, CUfunction *handle);
