/* A place in the source code. */
#pragma once

#include "policy/base/base.h"

/* Either string may be NULL; the line is 0 if it is not known. */
struct place {
    char *function; /* mangled */
    char *file;
    int32_t line;
};

struct places {
    struct place items[8]; /* innermost first: all but the last were inlined */
    size_t count;          /* at least 1 */
};
