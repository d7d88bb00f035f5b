/* The environment variables with which frameworks run dry, and leave nothing misleading behind. */
#pragma once

#include "policy/base/error.h"
#include "shim/common/options/options.h"

/* Sets them in this process, if the run is a dry one. `libraries` is the folder of libcuvet.so. */
bool frameworks_set_up(const struct options *options, const char *libraries, struct error *error);
