/* Copies of verdicts, for those who must keep them past the call that brought them. */
#pragma once

#include "shim/cli/common/string_table.h"
#include "shim/cli/output/rows.h"

/* Start from {0}. */
struct verdict_store {
    struct verdict_record *items;
    size_t count;
    size_t capacity;
    struct string_table strings;
};

/* False if memory ran out. */
bool verdict_store_add(struct verdict_store *store, const struct verdict_record *verdict);
void verdict_store_close(struct verdict_store *store);
