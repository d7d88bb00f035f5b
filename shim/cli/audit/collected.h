/*
 * What an audit has found so far. A verdict depends on all the files of an input, and comes before
 * the detail, so everything but the rows of kernels is kept until the end.
 */
#pragma once

#include "policy/audit/library.h"
#include "shim/cli/common/string_table.h"
#include "shim/common/filter/filter.h"

struct held_finding {
    struct finding finding;
    uint32_t device; /* an index, or AUDIT_DEVICES if it holds on any */
    enum variant variant;
    bool is_fatal;  /* an error by the audit's own judgement, or by --severity */
    bool is_lack;   /* of a kernel that is missing or empty */
    bool is_unused; /* it is about a build, or a file, that the device would not load */
    enum disposition disposition;
};

enum file_kind {
    FILE_LIBRARY,
    FILE_SERVED, /* host code that works everywhere; it counts only beside a build that does not */
    FILE_UNREAD,
    FILE_UNSEEN
};

struct audited_file {
    enum file_kind kind;
    const char *object;
    size_t input;
    size_t package;  /* the length of the part of `object` that names it; 0 for the input itself */
    size_t own_part; /* where the path below its package, or else its input, begins */
    bool is_repeat;  /* it was audited under an earlier input, whose findings these are */
    size_t first_finding;
    size_t finding_count;

    const char *why_unread;
    uint32_t unseen; /* a bit for each enum unseen */

    struct library_facts facts;
    bool is_bare;      /* a cubin, PTX or fat binary, with no host code */
    bool is_host_code; /* it has no GPU code, but needs a driver for some CUDA version */
    uint8_t cells[AUDIT_DEVICES];
};

/* Start from {0}. It owns every string that it points to. */
struct collected {
    struct string_table inputs; /* as they were named */
    struct audited_file *files; /* those of one input stand together */
    size_t file_count;
    size_t file_capacity;
    struct held_finding *findings;
    size_t finding_count;
    size_t finding_capacity;
    struct string_table strings;
    bool input_is_site; /* the latest is a folder that packages were installed into */
    bool failed;        /* memory ran out */
};

/* Each of these sets `failed` if memory runs out. */

/* The files that follow belong to this input. False if it was named before. */
bool collected_begin_input(struct collected *collected, const char *path);

/* The file is valid until the next is added. NULL if memory ran out. */
struct audited_file *collected_add_file(struct collected *collected, enum file_kind kind,
                                        const char *object);

/* To the latest file. */
void collected_add_finding(struct collected *collected, struct held_finding held);

/* Counts files of an earlier input for this one too. They lie in `old_path`, now called `path`. */
void collected_repeat(struct collected *collected, size_t first, size_t end, size_t old_path_length,
                      const char *path);

/* A copy that lasts; NULL for NULL. */
const char *collected_keep(struct collected *collected, const char *string);

void collected_close(struct collected *collected);
