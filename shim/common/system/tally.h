/*
 * How any process of a run tells `cuvet run` what its exit status depends on, whatever becomes of
 * the log and of the process. The command makes a file of one byte for each fact and names it in a
 * variable; a process empties it, which takes no descriptor, no disk space and no lock.
 */
#pragma once

#include "policy/base/error.h"

#define TALLY_PREFIX "cuvet-tally-"

enum {
    TALLY_LONGEST_PATH = 512
};

enum tally {
    TALLY_FAILING, /* a failing finding was made */
    TALLY_CHECKED, /* a launch or allocation was checked */
    TALLY_COUNT
};

/* Each holds paths parted by colons: runs can nest. */
extern const char *const tally_variables[TALLY_COUNT];

/* Only the first call for a fact does anything. True too if nobody is listening. */
bool tally_mark(enum tally tally, struct error *error);
