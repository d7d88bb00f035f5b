/* The compute capability of the GPUs that the program will really run on. */
#pragma once

#include "shim/common/options/options.h"

/* The lowest of them, as nvcc writes it; 0 if there are none. This process does not start CUDA. */
int32_t real_architecture(const struct options *options);
