/* The ids of the findings that earlier logs hold. Start from {0}. */
#pragma once

#include "policy/base/error.h"
#include "policy/base/span.h"

struct baseline {
    uint64_t *identities; /* sorted */
    size_t count;
    size_t capacity;
};

/* Skips the program's own lines. Fails on a file that has lines, but no record among them. */
bool baseline_add(struct baseline *baseline, struct span log, struct error *error);
bool baseline_has(const struct baseline *baseline, uint64_t identity);
void baseline_close(struct baseline *baseline);
