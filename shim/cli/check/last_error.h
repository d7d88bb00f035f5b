/* Finds the line in which a program that failed says why. */
#pragma once

#include "policy/base/text.h"

/* Start from {0}. Each is empty if nothing was found. */
struct last_error {
    struct text line;
    struct text place; /* from a Python traceback, the user's own innermost line: "train.py:41" */
};

/* Takes the ends of what the program wrote to stderr and to stdout. */
void last_error_find(struct last_error *found, struct span errors, struct span output);
void last_error_close(struct last_error *found);
