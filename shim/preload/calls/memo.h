/* What one launch led to, so that the same launch again is only counted. Start from {0}. */
#pragma once

#include "policy/rules/launch.h"
#include "shim/preload/log/journal.h"

struct memo {
    bool valid;
    bool clean; /* no rule had anything to say, on any device */
    struct launch launch;
    uint64_t epoch;  /* of kernel attributes, when it was judged */
    int32_t refusal; /* what cuvet refused it with, or 0 */
    int32_t status;  /* what the driver answered */
    struct journal_entry **entries;
    size_t early; /* how many of the entries were made before the driver answered */
    size_t count;
    size_t capacity;
};

void memo_begin(struct memo *memo, const struct launch *launch, uint64_t epoch);

/* Takes a NULL memo. A NULL entry, or no memory, leaves a memo that matches nothing. */
void memo_add(struct memo *memo, struct journal_entry *entry);

static inline bool memo_matches(const struct memo *memo, const struct launch *launch,
                                uint64_t epoch)
{
    return memo->valid && memo->epoch == epoch && launch_equal(&memo->launch, launch);
}

/* Counts the entries in [first, end) once more. */
void memo_repeat(const struct memo *memo, size_t first, size_t end);
void memo_close(struct memo *memo);
