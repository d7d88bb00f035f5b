/* The driver API with every version of every call under its exported name, and visible. */
#pragma once

#define __CUDA_API_VERSION_INTERNAL
#pragma GCC visibility push(default)
#include <cuda.h>

/* Their header is not part of the runtime's wheel. */
CUresult cuProfilerInitialize(const char *config_file, const char *output_file, int mode);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
#pragma GCC visibility pop
