/* The variables declared inside a function that are visible at one point of it. */
#pragma once

#include "policy/code/ptx/names.h"

struct scoped_variable {
    struct span space; /* ".shared"; ".pred" for a predicate register */
    uint64_t range;    /* 4 for p<4>, which declares p0 to p3; else 0 */
    uint32_t depth;
    uint32_t name;
    uint32_t hidden; /* what `innermost` held for that name before */
};

/* Start from {0}. It borrows the names. */
struct scope {
    struct scoped_variable *variables;
    size_t count, capacity;
    struct ptx_names names;
    uint32_t *innermost; /* by name: its variable, counted from 1, or 0 */
    size_t innermost_capacity;
};

/* False if memory ran out. */
bool scope_declare(struct scope *scope, struct span name, struct span space, uint64_t range,
                   uint32_t depth);

/* Forgets what was declared deeper than this. */
void scope_return_to(struct scope *scope, uint32_t depth);

/* NULL if there is none. */
const struct scoped_variable *scope_find(const struct scope *scope, struct span name);

bool scope_has_predicate(const struct scope *scope, struct span name);

void scope_close(struct scope *scope);
