/* Copies a PTX text, changing only the statements that a plan says to. */
#pragma once

#include "policy/fallback/plan.h"

enum {
    REWRITE_MAX_BYTES = 1 << 30,
    REWRITE_MAX_VARIABLES = 1 << 16 /* in scope at once, in one function */
};

/*
 * `refused` has a flag for each of the index's symbols. Such a kernel is left out; such a function
 * keeps its name, for tables that hold it, and only traps.
 */
bool rewrite_text(const struct ptx_index *index, const struct plan *plan, const bool *refused,
                  struct text *out, struct error *error);
