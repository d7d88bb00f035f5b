/* NVIDIA's own libraries pick their kernels for the real card, so several rules skip them. */
#pragma once

#include <stdbool.h>

/* By file name, also as auditwheel renames it. Takes a path, or NULL. */
bool vendor_library(const char *path);

/* The shared runtime and the driver, which only pass on the calls of others. */
bool vendor_runtime_or_driver(const char *path);

/* Whether a mangled name is that of a kernel of CUB or Thrust. */
bool vendor_cub_kernel(const char *symbol);
