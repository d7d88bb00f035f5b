/*
 * Records that are stored until the report is written. Past a few megabytes they go to a temporary
 * file in $TMPDIR, so that memory does not grow with their text. Start from {0}.
 */
#pragma once

#include <stdio.h>

#include "policy/base/error.h"
#include "policy/base/text.h"

struct spool {
    FILE *file;
    uint64_t bytes_in_file; /* the bytes in the file, which come before those in `recent` */
    struct text recent;
    uint8_t *fetched;
    size_t fetched_capacity;
};

struct spooled {
    uint64_t offset;
    size_t size;
};

bool spool_put(struct spool *spool, struct span bytes, struct spooled *place, struct error *error);

/* The bytes are valid until the next call. */
bool spool_get(struct spool *spool, struct spooled place, struct span *bytes, struct error *error);

void spool_close(struct spool *spool);
