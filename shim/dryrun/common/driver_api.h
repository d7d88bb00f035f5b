/* The driver API with every version of every call under its exported name, and visible. */
#pragma once

#define __CUDA_API_VERSION_INTERNAL
#pragma GCC visibility push(default)
#include <cuda.h>
#include <cudaTypedefs.h>
#undef __CUDA_API_VERSION_INTERNAL /* it would change the runtime's header too */

/* Their header is not part of the runtime's wheel. */
CUresult cuProfilerInitialize(const char *config_file, const char *output_file, int mode);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
#pragma GCC visibility pop

/* A parameter that makes no difference to a dry run. */
#define IGNORED __attribute__((unused))
