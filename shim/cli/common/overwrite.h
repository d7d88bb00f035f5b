/* Keeps a mistake on the command line from destroying a file. */
#pragma once

#include "policy/base/error.h"

/* Whether `output` is a regular file, and the same one as `input`, for which "-" is stdin. */
bool overwrite_hits(const char *output, const char *input);

/*
 * False if the log file, which may be NULL, is one of the inputs, or holds a program, a library or
 * an archive: what `--log-file` takes when its own value is forgotten. If the command `replaces`
 * the file, also if that is the log of a run.
 */
bool overwrite_check_log(const char *log_file, bool replaces, size_t count, char *const *inputs,
                         struct error *error);
