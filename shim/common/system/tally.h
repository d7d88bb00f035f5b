/*
 * How any process of a run tells `cuvet run` or `cuvet check` what its exit status depends on, even
 * if the log is lost or the process is killed. For each fact, the command makes a file of one byte
 * and names it in a variable. A process truncates that file, which needs no descriptor, no disk
 * space and no lock.
 */
#pragma once

#include "policy/base/error.h"

#define TALLY_PREFIX "cuvet-tally-"

enum {
    TALLY_LONGEST_PATH = 512
};

enum tally {
    TALLY_FAILING,       /* a failing finding was made */
    TALLY_CHECKED,       /* a launch or allocation was checked */
    TALLY_UNCOMPUTED,    /* a dry run's program read a result that was not computed */
    TALLY_NOT_MODELLED,  /* a stand-in could not do what the program asked */
    TALLY_RECORDING_CUT, /* --record could not write */
    TALLY_COUNT
};

/* Each holds a list of paths separated by colons, because runs can nest. */
extern const char *const tally_variables[TALLY_COUNT];

/* Only the first call for a fact does anything. Also true if there is no `cuvet run`. */
bool tally_mark(enum tally tally, struct error *error);
