/* The environment variables with which frameworks run dry or simulated, and leave no misleading
 * cache. */
#pragma once

#include "policy/base/error.h"
#include "shim/common/options/options.h"

/* Sets them in this process, for such a run. `libraries` is the folder of libcuvet.so. */
bool frameworks_set_up(const struct options *options, const char *libraries, struct error *error);
