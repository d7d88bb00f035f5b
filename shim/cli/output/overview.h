/* What text and Markdown share when they put an audit's inputs and packages in a matrix. */
#pragma once

#include "shim/cli/output/rows.h"

/* Start from overview_of(). */
struct overview {
    struct verdict_list rest;
    bool with_inputs;
    bool drops_tags; /* a wheel goes by its name and version, since those tell the rows apart */
};

struct overview overview_of(struct verdict_list verdicts, bool with_inputs);

/* Takes the next package, or input. False if none are left. */
bool overview_next(struct overview *overview, struct verdict_list *row);

/* These replace the text, and return it. It is not escaped. */
const char *overview_name(struct text *name, const struct overview *overview,
                          struct verdict_list row);

/*
 * "fails on T4, A10", for the devices of a row that share the reason of the one at `index`. NULL
 * unless it is the first of them, and the reason says more than that all is well.
 */
const char *overview_remark(struct text *heading, struct verdict_list row, size_t index);

/* As result_name(), but "ok*" if there is a caveat. */
const char *overview_cell(const struct verdict_record *verdict);

bool verdicts_agree(const struct verdict_record *a, const struct verdict_record *b);
bool rows_have_same_devices(struct verdict_list a, struct verdict_list b);
