/* The host memory behind the device's. It reads as zeros, and costs nothing until it is written. */
#pragma once

#include "policy/base/base.h"

enum backing {
    BACKING_HEAP, /* small blocks, which would waste most of a page */
    BACKING_PAGES,
    BACKING_SHARED, /* pages that can be mapped at several addresses */
    BACKING_FOREIGN /* the program's own, registered */
};

enum {
    ALLOCATION_ALIGNMENT = 512
};

enum backing backing_for(size_t size);

/* NULL, after telling the user, if this machine refuses the address space. */
uint8_t *backing_take(enum backing backing, size_t size);
void backing_give_back(enum backing backing, uint8_t *base, size_t size);

/* Address space that cannot be touched. With `at`, it replaces what is mapped there. */
uint8_t *backing_reserve(uint8_t *at, size_t size, size_t alignment);

/* Both leave alone what already holds the right bytes, so that untouched pages stay free. */
void backing_zero(enum backing backing, uint8_t *start, size_t size);
void backing_copy(uint8_t *to, const uint8_t *from, size_t size);
