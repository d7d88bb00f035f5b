/* The three places that options come from. Flags override the variable, which overrides the file.
 */
#pragma once

#include "shim/common/options/options.h"

#define OPTIONS_VARIABLE "CUVET_OPTIONS"

struct option_sources {
    char *const *arguments; /* after the command's name, ending in NULL; or NULL */
    const char *variable;   /* or NULL */
    struct span config;     /* if it has data, it is read in place of the file that is named */
};

/* The arguments that are not options. */
struct operands {
    char **items; /* ends in NULL; the caller frees the array, which borrows its strings */
    size_t count;
    bool help; /* -h or --help was given */
};

/*
 * Fills in `options` for a command; whatever is wrong goes to options->input_errors. End with
 * options_close(). For `run`, the first operand ends the flags. `operands` may be NULL if there
 * are no arguments.
 */
void options_read(struct options *options, enum command_id command,
                  const struct option_sources *sources, struct operands *operands);

/* Appends the options that were given, in the syntax of the variable, with the config read in. */
void options_to_string(struct text *out, const struct options *options);
