/* The commands of `cuvet`. Each gets its parsed options and the arguments that are not options. */
#pragma once

#include "shim/options/options.h"

enum {
    EXIT_CLEAN = 0,
    EXIT_FINDINGS = 1,
    EXIT_TROUBLE = 2 /* bad usage, a file that cannot be read, or no GPU code at all */
};

/* `arguments` ends in NULL. */
typedef int command_main(const struct options *options, size_t count, char *const *arguments);

command_main command_run, command_audit, command_lower, command_devices, command_report,
    command_explain;

/* Writes "cuvet: ..." and a newline to stderr, and returns EXIT_TROUBLE. */
int command_fail(const char *format, ...) PRINTF_LIKE(1, 2);
