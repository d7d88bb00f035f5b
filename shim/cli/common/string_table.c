#include "shim/cli/common/string_table.h"

#include "policy/base/array.h"
#include "policy/base/table.h"

struct string_entry {
    UT_hash_handle hh;
    size_t number;
    char string[];
};

bool string_table_find(const struct string_table *table, const char *string, size_t *number)
{
    const struct string_entry *entry;
    HASH_FIND(hh, table->index, string, strlen(string), entry);
    if (entry)
        *number = entry->number;
    return entry;
}

bool string_table_add(struct string_table *table, const char *string, size_t *number)
{
    if (string_table_find(table, string, number))
        return true;
    const size_t length = strlen(string);
    if (!ARRAY_RESERVE(table->items, table->capacity, table->count + 1))
        return false;
    struct string_entry *entry = malloc(sizeof *entry + length + 1);
    if (!entry)
        return false;
    memcpy(entry->string, string, length + 1);
    HASH_ADD_KEYPTR(hh, table->index, entry->string, length, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return false;
    }
    *number = entry->number = table->count++;
    table->items[*number] = entry->string;
    return true;
}

void string_table_close(struct string_table *table)
{
    TABLE_CLOSE(table->index, free);
    free(table->items);
    *table = (struct string_table){0};
}
