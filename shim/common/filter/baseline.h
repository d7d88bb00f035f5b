/* The ids of the findings that earlier logs hold. Start from {0}. */
#pragma once

#include "policy/base/span.h"
#include "shim/common/options/string_list.h"
#include "shim/common/record/finding.h"

struct baseline {
    uint64_t *identities; /* sorted */
    size_t count;
    size_t capacity;
    struct string_list devices; /* as the findings name them */
    struct card *cards;         /* one for each of those */
    size_t card_capacity;
};

/*
 * Each skips the program's own lines. A file that has lines, but no record among them, is an error.
 * What was read before an error is kept.
 */
void baseline_add_file(struct baseline *baseline, const char *path,
                       struct input_errors *input_errors);
void baseline_add_bytes(struct baseline *baseline, const char *name, struct span log,
                        struct input_errors *input_errors);

/* Also true if the log has the finding for the same card under another name: T4 and Tesla T4. */
bool baseline_has(const struct baseline *baseline, const struct finding *finding);
void baseline_close(struct baseline *baseline);
