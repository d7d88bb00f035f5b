/* Keeps a mistake on the command line from destroying a file. */
#pragma once

#include "shim/common/options/options.h"

/* Whether `output` is a regular file, and the same one as `input`, for which "-" is stdin. */
bool overwrite_hits(const char *output, const char *input);

/*
 * False if --log-file, -o or --record names, through any link, a file that the command reads or
 * runs, or another output. The log file may not hold code or an archive either, which is what
 * `--log-file` takes when its own value is forgotten, and a report does not replace a log.
 * `operands` ends in NULL.
 */
bool overwrite_check(const struct options *options, char *const *operands, struct error *error);

/* The same for one more file that is written for that option. */
bool overwrite_check_path(const struct options *options, enum option_id id, const char *path,
                          char *const *operands, struct error *error);
