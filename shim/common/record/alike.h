/*
 * A library that was not built for a target fails there in each of its kernels, for one reason.
 * Text shows the first few, and counts the rest.
 */
#pragma once

#include "shim/common/record/types.h"

struct alike_group;

/* Start from {0}. */
struct alike {
    struct alike_group *groups;
    size_t count;
    size_t capacity;
};

/* True if the finding was counted, and must not be shown. */
bool alike_add(struct alike *alike, const struct finding *finding);

/* Appends a line for each fault that has kernels which were not shown. */
void alike_write(struct text *out, const struct record_style *style, const struct alike *alike);

/* It can be used again afterwards. */
void alike_close(struct alike *alike);
