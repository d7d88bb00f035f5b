/* Distinct strings, numbered in the order in which they came. Start from {0}. */
#pragma once

#include "shim/common/record/record.h"

struct string_table {
    struct string_entry *index;
    const char **items; /* owned; each stays where it is until the table is closed */
    size_t count;
    size_t capacity;
};

/* The string's number, adding it if it is new. False if memory ran out. */
bool string_table_add(struct string_table *table, const char *string, size_t *number);

/* The same without adding it. False if it is not there. */
bool string_table_find(const struct string_table *table, const char *string, size_t *number);

static inline struct name_list string_table_names(const struct string_table *table)
{
    return (struct name_list){table->items, table->count};
}

void string_table_close(struct string_table *table);
