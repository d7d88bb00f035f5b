/* What the libraries that a host file is linked with say about it. */
#pragma once

#include "policy/code/host_file.h"

/*
 * The major CUDA version that it needs, as 13000 for one that is linked with libcudart.so.13 or
 * cublas64_13.dll. UNKNOWN if no library shows that.
 */
int64_t host_needed_cuda(const struct host_file *file);
