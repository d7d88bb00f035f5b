#include "shim/cli/output/verdict_store.h"

#include "policy/base/array.h"

/* Points `string` at the store's own copy. */
static bool keep(struct verdict_store *store, const char **string)
{
    size_t number;
    if (!*string)
        return true;
    if (!string_table_add(&store->strings, *string, &number))
        return false;
    *string = store->strings.items[number];
    return true;
}

bool verdict_store_add(struct verdict_store *store, const struct verdict_record *verdict)
{
    struct verdict_record copy = *verdict;
    if (!keep(store, &copy.device) || !keep(store, &copy.reason) || !keep(store, &copy.input) ||
        !keep(store, &copy.package) || !keep(store, &copy.library) || !keep(store, &copy.unseen) ||
        !ARRAY_RESERVE(store->items, store->capacity, store->count + 1))
        return false;
    store->items[store->count++] = copy;
    return true;
}

void verdict_store_close(struct verdict_store *store)
{
    free(store->items);
    string_table_close(&store->strings);
    *store = (struct verdict_store){0};
}
