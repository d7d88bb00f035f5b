/*
 * nvcc stores the options of ptxas beside the PTX in a fat binary, for the driver's compiler. Some,
 * such as -maxrregcount, decide how many registers a kernel gets.
 */
#pragma once

#include "policy/code/common/module.h"

enum {
    PTXAS_MOST_OPTIONS = 12
};

struct ptxas_options {
    char items[PTXAS_MOST_OPTIONS][64]; /* "--maxrregcount=40" */
    size_t count;
    bool is_relocatable; /* --compile-only, which is not among the items */
};

/* Only options that shape the code are read, so that a file cannot make a compiler do more. */
void ptxas_options_read(const struct code_entry *entry, struct ptxas_options *options);

/* Reads more of them from a command line. Each replaces an earlier one of its name. */
void ptxas_options_add(struct ptxas_options *options, const char *line);
