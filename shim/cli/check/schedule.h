/* Runs the program for every target: --jobs at a time, each within --timeout. */
#pragma once

#include "shim/cli/check/target_run.h"

/*
 * No run is left running when this returns. If a signal such as SIGINT ended them early, `*signal`
 * is its number, and otherwise 0.
 */
bool schedule_runs(struct target_run *runs, size_t count, const struct options *options,
                   char *const *program, struct scratch *scratch, int *signal, struct error *error);
