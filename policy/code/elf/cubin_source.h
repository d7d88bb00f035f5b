/* What a cubin that was built with -lineinfo says of its source. Triton builds all of its so. */
#pragma once

#include "policy/code/elf/cubin.h"

/* Appends "PATH:LINE" of the kernel. False unless it has exactly one, with line information. */
bool cubin_source_place(const struct cubin *cubin, struct text *out);

/* Appends the PTX that it was assembled from, less the line information. False if it has none. */
bool cubin_source_ptx(const struct cubin *cubin, struct text *out);
