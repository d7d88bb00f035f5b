/* Audits one library after another: walks its files, has their modules read, and judges them. */
#pragma once

#include "shim/cli/audit/pool.h"
#include "shim/cli/audit/results.h"
#include "shim/cli/common/source.h"

struct examiner {
    struct results *results;
    struct pool *pool;
    struct audit_plan plan;
    struct library *library; /* NULL between libraries */
    const char *object;
    size_t complaints; /* about this library */
};

/*
 * False if the library is left out, by --only-object or for lack of memory. `source` must last
 * until examiner_end().
 */
bool examiner_begin(struct examiner *examiner, const struct source *source);

/* The library itself, or a member of it if it is a static archive: ELF, a fat binary or PTX. */
void examiner_add(struct examiner *examiner, struct source *source);

void examiner_end(struct examiner *examiner);
