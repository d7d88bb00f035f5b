/* The environment variables that put cuvet into a program. They are set in this process. */
#pragma once

#include "shim/cli/run/scratch.h"
#include "shim/common/options/options.h"

/* Replaces what an outer `cuvet run` has set, and keeps the user's own preloads. */
bool environment_set_up(const struct options *options, struct scratch *scratch,
                        struct error *error);

/* Sets one variable, and closes `value`. */
bool environment_set(const char *name, struct text *value, struct error *error);
