/* A quick look at PTX for stack frames so large that a device may have no room for them. */
#pragma once

#include "policy/code/ptx/index.h"

/* Whether some function in the text declares one. */
bool ptx_has_large_frame(struct span text);

/* Whether this kernel, or a function that it may call, does. True if that cannot be told. */
bool ptx_reaches_large_frame(struct ptx_index *index, const char *kernel);
