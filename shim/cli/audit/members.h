/* Goes through an archive's members, and unpacks those that may hold GPU code. */
#pragma once

#include "shim/cli/audit/progress.h"
#include "shim/cli/common/source.h"

/* Archives within archives, the outermost included: a static archive in a wheel in a tar file. */
#define LIMIT_ARCHIVE_DEPTH 3

/* All that comes out of one file on disk: this many times its size, and this much more. */
#define LIMIT_ARCHIVE_EXPANSION 200
#define LIMIT_ARCHIVE_GRACE (UINT64_C(256) << 20)

struct members {
    struct archive *archive;
    struct source *source;
    struct progress *progress;
    uint64_t *allowance; /* bytes that may still come out; shared with the archives around it */
    struct text name;
    struct text python; /* the text of a member that was passed over, if unseen_in() needs it */
};

enum member_step {
    MEMBER_READY,  /* close its file; its name lasts until the next step */
    MEMBER_PASSED, /* it holds no GPU code, and has only its name and `python` */
    MEMBER_END,
    MEMBER_FAILED /* and the rest of the archive with it */
};

/* Fill in `source`, `progress` and `allowance` first. Close it even if this fails. */
bool members_open(struct members *members, struct error *error);
void members_close(struct members *members);

enum member_step members_next(struct members *members, struct source *member, struct error *error);
