/*
 * Runs a tool from inside someone's process. That process gets no SIGCHLD, and its wait() sees no
 * child. The tool has none of its descriptors or environment, and dies with the calling thread.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/text.h"

/*
 * Waits for it, and appends what it wrote to its standard output and standard error. False unless
 * it exits with 0 in time. `arguments` starts with its path and ends in NULL.
 */
bool hidden_child_run(const char *const *arguments, struct span input, struct text *output,
                      struct text *log, struct error *error);
