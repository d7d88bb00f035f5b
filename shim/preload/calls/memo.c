#include "shim/preload/calls/memo.h"

#include "policy/base/array.h"

void memo_begin(struct memo *memo, const struct launch *launch, uint64_t epoch)
{
    *memo = (struct memo){.valid = true,
                          .launch = *launch,
                          .epoch = epoch,
                          .entries = memo->entries,
                          .capacity = memo->capacity};
}

void memo_add(struct memo *memo, struct journal_entry *entry)
{
    if (!memo)
        return;
    if (entry && ARRAY_RESERVE(memo->entries, memo->capacity, memo->count + 1))
        memo->entries[memo->count++] = entry;
    else
        memo->valid = false;
}

void memo_repeat(const struct memo *memo, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        journal_repeat(memo->entries[i]);
}

void memo_close(struct memo *memo)
{
    free(memo->entries);
    *memo = (struct memo){0};
}
