/* A file to audit, on disk or out of an archive, and what kind of file it is. */
#pragma once

#include "shim/common/system/file.h"

struct source {
    const char *name; /* for a member, the archive's name, a slash and its own */
    struct file file;
    bool named; /* by the user, or inside an archive that was; not just found in a folder */
    uint64_t passed;
    uint64_t resident;
};

enum source_kind {
    SOURCE_OTHER,
    SOURCE_CODE,           /* ELF, PE, COFF, a fat binary or PTX */
    SOURCE_STATIC_ARCHIVE, /* its members make one library */
    SOURCE_PACKAGE         /* a wheel, zip or tar file: each member stands alone */
};

enum {
    SOURCE_HEAD = 8
};

/*
 * Whether a file in a folder or archive is worth opening, from its name and its first SOURCE_HEAD
 * bytes. Zip and tar files there are data, unless they are called wheels.
 */
bool source_may_hold_gpu_code(const char *name, struct span head);

/* Why a file with a library's name is not one, if its first bytes show that; else NULL. */
const char *source_damage(const char *name, struct span head);

enum source_kind source_kind_of(struct span bytes);

/* Counts bytes that are done with, and now and then drops the file's pages from our memory. */
void source_passed(struct source *source, uint64_t size);
