/*
 * The members of a static library from Microsoft's lib.exe. It is an `ar` file with two indexes and
 * its own table of long names, which libarchive refuses.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/span.h"

/* It borrows the file's bytes. There is nothing to close. */
struct lib_file {
    struct span rest;
    struct span long_names;
    uint32_t members_left; /* by its index */
};

struct lib_member {
    struct span name;
    struct span bytes;
};

enum lib_step {
    LIB_MEMBER,
    LIB_END,
    LIB_DAMAGED /* and the rest with it */
};

/* False if it is some other kind of file. */
bool lib_open(struct span bytes, struct lib_file *lib);

enum lib_step lib_next(struct lib_file *lib, struct lib_member *member, struct error *error);
