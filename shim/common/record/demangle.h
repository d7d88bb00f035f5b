/* C++ names of kernels and functions. */
#pragma once

#include "policy/base/text.h"

/*
 * Appends the demangled name, without a return type, or the symbol itself if it is not a C++ name,
 * or would be too long or too slow to write out. It works on a stack of its own, so it is safe from
 * any thread.
 */
void record_demangle(struct text *out, const char *symbol);

/* `kernel` if there is one; else the symbol, demangled into `storage`; else NULL. */
const char *record_kernel_name(struct text *storage, const char *kernel, const char *symbol);
