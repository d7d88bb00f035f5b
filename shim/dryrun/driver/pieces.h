/* The ranges of device memory that copies and fills have written. Neighbours are not joined. */
#pragma once

#include "policy/base/base.h"

struct piece {
    uint64_t start, end;
    uint64_t written_at; /* the number of kernels that had run by then, or NEVER_COMPUTED */
    bool was_argument;   /* a kernel has since got an address inside it */
};

#define NEVER_COMPUTED UINT64_MAX

/* Replaces what overlaps it. Without memory the range is left with no piece. */
void pieces_add(struct piece piece);
void pieces_remove(uint64_t start, uint64_t end);

/* NULL if none holds the address. */
struct piece *piece_at(uint64_t address);
