/* Audits one library after another: walks its files, has their modules read, and judges them. */
#pragma once

#include "shim/cli/audit/compilation.h"
#include "shim/cli/audit/pool.h"
#include "shim/cli/audit/results.h"
#include "shim/cli/common/source.h"

struct auditor {
    struct results *results;
    struct pool *pool;
    struct compilation compilation;
    struct audit_plan plan;
    struct library *library; /* NULL between libraries */
    const char *object;
    bool is_bare;       /* the library is a cubin, PTX or a fat binary */
    bool needs_cuda;    /* it is linked with a library of the toolkit */
    size_t read_errors; /* about this library */
};

/*
 * False if the library is left out, by --only-object or for lack of memory. `source` must last
 * until auditor_end().
 */
bool auditor_begin(struct auditor *auditor, const struct source *source);

/* The library itself, or a member of it if it is a static archive: any SOURCE_CODE. */
void auditor_add(struct auditor *auditor, struct source *source);

void auditor_end(struct auditor *auditor);
