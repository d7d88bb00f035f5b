/*
 * Gives a survey a PTX compiler's numbers. A library can hold thousands of kernels, so only those
 * that are asked about are compiled, and the few whose stack alone may rule a device out.
 */
#pragma once

#include "policy/audit/library.h"
#include "shim/cli/audit/results.h"

/* For one audit. Start from {0}. */
struct compilation {
    size_t done;
    struct string_list said; /* the causes of failure */
};

/* The survey is complete, and is about to be added to this library. */
void compilation_add(struct compilation *compilation, struct results *results, const char *object,
                     struct library *library, struct survey *survey);
void compilation_close(struct compilation *compilation);
