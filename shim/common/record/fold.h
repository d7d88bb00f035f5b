/*
 * Holds findings back, so that text shows one fault on several devices as one finding. Other
 * formats keep a record for each device.
 */
#pragma once

#include "shim/common/record/types.h"

struct folded;

/* Start from {0}. */
struct fold {
    struct folded *items;
    size_t count;
    size_t capacity;
};

/*
 * Copies the finding, which has `kernel` filled in. `last_lines`, or NULL, is text to put under it.
 * False if memory ran out.
 */
bool fold_add(struct fold *fold, const struct finding *finding, const char *last_lines);

/* Appends each fault once, in the order in which they first came. */
void fold_write(struct text *out, const struct record_style *style, const struct fold *fold);

/* It can be used again afterwards. */
void fold_close(struct fold *fold);
