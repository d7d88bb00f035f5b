/* Writes a fat binary that the driver accepts. */
#pragma once

#include "policy/code/common/module.h"

/*
 * Replaces `out` with a fat binary of the original's entries, byte for byte, and one more that
 * holds `ptx` uncompressed, with these options for ptxas. The original may be a bare cubin or bare
 * PTX, or have no entries. False if memory ran out.
 */
bool fatbin_with_ptx(const struct code_module *original, struct span ptx, struct code_target target,
                     int32_t ptx_version, const char *options, struct text *out);
