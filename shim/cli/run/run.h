/* The parts of `cuvet run`. */
#pragma once

#include "shim/cli/common/commands.h"

/* Warns on stderr if the loader will not preload into this program. */
void run_check_program(const char *name);

/* Replaces this process. Returns only if it cannot, with the status that a shell would give. */
int run_exec(char *const *arguments);

/* Runs the program as a child and passes signals on to it. `status` is as waitpid() gives it. */
bool run_child(char *const *arguments, int *status, struct error *error);

/* The status to exit with; if a signal killed the child, it kills this process too. */
int run_end_like(int status);
