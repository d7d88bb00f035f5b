/* The files that the options name, so that no output is written over one of them. */
#pragma once

#include "shim/common/options/options.h"

/* Whether the option names a file that is written. */
bool option_is_output(enum option_id id);

/* Appends the path in one of the option's `given` values, or nothing if that names no file. */
void option_file_at(struct text *path, const struct options *options, enum option_id id,
                    size_t index);

/*
 * The option, other than `output` itself, that names the same regular file as `path`, through any
 * link; or OPTION_COUNT. Two outputs can be the same before either exists.
 */
enum option_id options_naming_file(const struct options *options, enum option_id output,
                                   const char *path);
