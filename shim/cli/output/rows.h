/* What `audit` and `report` write beyond the records of one process. */
#pragma once

#include "policy/rules/support.h"
#include "shim/common/record/record.h"

/* Which processes saw a finding. */
struct seen_by {
    uint64_t processes;
    const char *ranks; /* "0-3,7", or NULL */
    struct name_list hosts;
    int64_t first_ms; /* since 1970, or NO_NUMBER */
    int64_t last_ms;
    bool at_least; /* the finding may have occurred more often than its count says */
};

/* As records spell it: "native", "jit"... */
const char *support_name(enum support support);

/* A row of the matrix: one kernel or, with no symbol, a whole library. */
struct support_row {
    const char *object;
    const char *symbol;
    const char *kernel;         /* NULL: demangled from the symbol */
    const char *const *devices; /* the same names as in findings, to join the two */
    const enum support *cells;  /* one for each device */
    size_t count;
};

/* What `report` read. */
struct coverage {
    uint64_t processes;
    uint64_t unfinished; /* those that wrote no final summary */
    uint64_t hosts;
    struct name_list devices;
};
