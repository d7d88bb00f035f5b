/* What one dry run showed: from its exit status, its log and its own output. */
#pragma once

#include "shim/cli/check/last_error.h"
#include "shim/cli/check/target_run.h"
#include "shim/cli/report/merge.h"

/* The first finding of some kind. */
struct first_finding {
    bool exists;
    int64_t actual, limit;
    uint64_t count;      /* of all findings of this kind, with their repeats */
    struct text message; /* with its rule */
    struct text place;   /* "train.py:41", or empty */
};

struct outcome {
    int status; /* as waitpid() gives it */
    bool timed_out;
    bool could_not_start; /* cuvet said why, on the program's stderr */
    bool used_cuda;
    bool checked;         /* a launch or an allocation */
    bool read_uncomputed; /* known even if the program died before its summary */
    bool not_modelled;    /* a stand-in could not do what the program asked */
    bool stopped;         /* by cuvet, in a loop that waited for an uncomputed result */
    bool left_recording;
    uint64_t uncomputed_reads;
    uint64_t peak_memory; /* of the fullest process, or 0 */
    uint64_t warnings;    /* distinct findings that do not fail, as is the next */
    uint64_t unchecked;
    struct first_finding failing;
    struct first_finding unexplained; /* failing too, unless a call was not modelled */
    struct first_finding out_of_memory;
    struct text trouble; /* cuvet's own, in one sentence */
    struct last_error error;
};

/* Also gives each record of the log to `merge`. Close the outcome even after a failure. */
bool outcome_read(struct outcome *outcome, const struct target_run *run, struct merge *merge,
                  struct decoder *decoder, struct error *error);
void outcome_close(struct outcome *outcome);
