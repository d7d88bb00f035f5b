/* The commands of `cuvet`. Each gets its parsed options and the arguments that are not options. */
#pragma once

#include "shim/common/filter/filter.h"
#include "shim/common/options/options.h"

enum {
    EXIT_CLEAN = 0,
    EXIT_FINDINGS = 1,
    EXIT_TROUBLE = 2, /* bad usage, a file that cannot be read, or no GPU code at all */
    EXIT_UNKNOWN = 3  /* of `check`: no target fails, but some are unknown */
};

/* `arguments` ends in NULL. */
typedef int command_main(const struct options *options, size_t count, char *const *arguments);

command_main command_run, command_check, command_audit, command_lower, command_devices,
    command_report, command_explain;

/* Writes "cuvet: ..." and a newline to stderr, escaped for a terminal, and returns EXIT_TROUBLE. */
int command_fail(const char *format, ...) PRINTF_LIKE(1, 2);

/* Writes each warning and error to stderr. True if there is no error. */
bool command_accepts(const struct input_errors *input_errors);

/* filter_open(), but NULL, after saying why, if a suppression or a baseline could not be read. */
struct filter *command_filter(const struct options *options);

/* A row of the table in main.c. Help, the manual page and completion are made from it. */
struct command {
    enum command_id id;
    command_main *main;
    const char *usage; /* what follows the command's name */
    const char *summary;
};
