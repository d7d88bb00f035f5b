/* What `check`, `audit` and `report` write beyond the records of one process. */
#pragma once

#include "policy/rules/support.h"
#include "shim/common/record/memory.h"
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

/* From the best to the worst. */
enum result {
    RESULT_OK,
    RESULT_UNKNOWN,
    RESULT_FAILS,
    RESULT_COUNT
};

/* As records spell it: "ok", "unknown" or "fails". */
const char *result_name(enum result result);

/* The answer for one device. Start from verdict_record_of(). */
struct verdict_record {
    const char *device; /* the same name as in findings */
    enum result result;
    const char *reason; /* one line */

    /* From `check`. */
    int64_t exit_status;
    int64_t peak_memory; /* with the estimated context */
    int64_t capacity;
    int64_t uncomputed_reads;

    /* From `audit`. */
    const char *input;   /* the wheel, folder or file as it was named */
    const char *package; /* the path of a part of the input that the verdict is about; or NULL */
    const char *library; /* the same, for a part of the package or the input */
    const char *unseen;  /* what it holds that compiles at run time */
    bool caveat;         /* it is ok, and the reason says what it lacks or needs */
    bool accepted;       /* it fails, but by no finding that counts in the exit status */
};

/* All that it is not given does not apply. */
struct verdict_record verdict_record_of(const char *device, enum result result, const char *reason);

static inline bool verdict_is_part(const struct verdict_record *verdict)
{
    return verdict->package || verdict->library;
}

/* An input comes before its packages, and each of them before its libraries. */
struct verdict_list {
    const struct verdict_record *items;
    size_t count;
};

/* Takes the verdicts on one subject, for its devices, off the front. False if none are left. */
bool verdict_next_row(struct verdict_list *rest, struct verdict_list *row);

/* What `report` read. */
struct coverage {
    uint64_t processes;
    uint64_t unfinished; /* those that wrote no final summary */
    uint64_t hosts;
    struct name_list devices;
};
