/* What kind of loop a line of Python stands in, as far as its indentation shows. */
#pragma once

#include "policy/base/base.h"

/* Of several loops around one place, the one that is latest in this list counts. */
enum loop_kind {
    LOOP_NONE,
    LOOP_BOUNDED, /* a `for` loop, which ends whatever the program reads */
    LOOP_OPEN,    /* the body of a `while` loop, or an endless `for`; also a loop of unknown kind */
    LOOP_CONDITION /* the condition of a `while` loop */
};

/* Looks only inside the line's function. Lines count from 1. */
enum loop_kind python_loop_at(const char *source, int32_t line);
