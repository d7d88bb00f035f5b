/* Finds recursion among functions that are numbered from 0. */
#pragma once

#include "policy/base/base.h"

struct direct_call {
    uint32_t caller, callee;
};

/* Start from {0}, and free `items`. */
struct direct_calls {
    struct direct_call *items;
    size_t count, capacity;
    bool failed;
};

void direct_calls_add(struct direct_calls *calls, uint32_t caller, uint32_t callee);

/*
 * For each function, a number that is not 0 if it can get to one that calls itself, directly or
 * through others. The caller frees it. NULL if memory ran out, here or in direct_calls_add().
 */
uint32_t *direct_calls_recursion(const struct direct_calls *calls, size_t function_count);
