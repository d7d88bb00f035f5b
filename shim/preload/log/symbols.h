/*
 * From an address in a loaded object to its function, file and line, within bounds on time and
 * memory that hold however large the object's debug information is. One thread at a time.
 */
#pragma once

#include "shim/common/system/objects.h"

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

/* The answer is good until the next call. */
const struct places *symbols_at(const struct loaded_object *object, uintptr_t address);

/* Gives back the memory and mappings that the calls so far have used, but for their answers. */
void symbols_rest(void);

/* For a forked child: another thread may have been in the middle of a call. */
void symbols_after_fork(void);
