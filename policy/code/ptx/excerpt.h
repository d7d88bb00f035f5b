/* The part of a PTX text that one kernel needs, so that a compiler spends no time on the rest. */
#pragma once

#include "policy/code/ptx/index.h"

/*
 * Appends the text without the kernels and functions that this kernel cannot reach. Variables, and
 * functions whose address is taken, all stay. False if memory ran out.
 */
bool ptx_excerpt(const struct ptx_index *index, const struct ptx_symbol *kernel, struct text *out);
