/*
 * The calls that a run could not judge for a target or a simulated device. There can be thousands,
 * and one step settles them all, so text shows them as one note.
 */
#pragma once

#include "shim/common/record/types.h"

enum {
    UNJUDGED_CAUSES = 5
};

/* The `unchecked` notes that have one message. */
struct unjudged_cause {
    struct finding *example;
    struct string_list devices;
    uint64_t *kernels; /* a hash of each name */
    size_t kernel_count;
    size_t kernel_capacity;
};

/* Start from {0}. */
struct unjudged {
    struct unjudged_cause causes[UNJUDGED_CAUSES];
    size_t count;
    bool has_more;
};

/* False if the finding is of another kind, and must be shown by itself. */
bool unjudged_add(struct unjudged *unjudged, const struct finding *finding);

/* Appends the note, if there is anything in it. `targets` is as --target takes it, or NULL. */
void unjudged_write(struct text *out, const struct record_style *style,
                    const struct unjudged *unjudged, const char *targets);

/* It can be used again afterwards. */
void unjudged_close(struct unjudged *unjudged);
