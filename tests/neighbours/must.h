/* For test programs that have nothing to print: they end with 1, naming what did not hold. */
#pragma once

#include <cuda.h>
#include <stdio.h>
#include <unistd.h>

#define MUST(call) must((call) == CUDA_SUCCESS, #call)

static inline void must(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        _exit(1);
    }
}
