/* The locks that lowered 128-bit atomics take. */
#pragma once

enum {
    LOCK_BITS = 12,
    LOCK_COUNT = 1 << LOCK_BITS
};

/* A module's own table, of 32-bit words that start as 0. */
#define LOCK_TABLE "_cuvet_locks"

/* The address of the table that a module uses: its own, until the host writes another here. */
#define LOCK_TABLE_POINTER "_cuvet_locks_in_use"
