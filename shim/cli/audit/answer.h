/* What a library, a package or an input comes to on one device, and how to say that in a line. */
#pragma once

#include "shim/cli/audit/groups.h"
#include "shim/cli/output/rows.h"

/* Start from {0}, which is the answer for no code at all. */
struct answer {
    enum result result;
    size_t count;                     /* of the libraries that have this result */
    const struct audited_file *file;  /* the first of them */
    const struct held_finding *cause; /* why it fails or is unknown, or NULL */
    bool is_failing;                  /* a cause of it counts in the exit status */

    size_t libraries; /* without the bare files for one architecture, which are the next two */
    size_t own_files; /* for this device's */
    size_t other_files;
    struct code_target other_target;
    size_t other_kernels;     /* in those of the other files that the reference runs */
    bool compiles_its_own;    /* a package in it has no library, only code that cannot be seen */
    size_t unjudged_packages; /* like that, beside others that were judged */

    size_t kernels;
    size_t lacking;      /* missing or empty, and not variants of kernels that work */
    const char *example; /* a kernel of the template that most of them come from */
    size_t example_count;
    size_t from_ptx;                       /* libraries */
    const struct audited_file *only_build; /* one that works, where others of its group do not */
    const struct audited_file *also_lost;  /* one that does not run on the reference either */
};

struct question {
    const struct options *options;
    const struct collected *collected;
    const struct device *device;
    uint32_t index; /* of the device */
};

struct answer answer_for_file(const struct question *question, const struct audited_file *file);

/* That of its best build. */
struct answer answer_for_group(const struct question *question, const struct group *group);
struct answer answer_for_package(const struct question *question, const struct package *package);

/* Packages with nothing to judge leave it unknown only if all are like that. */
struct answer answer_for_packages(const struct question *question, const struct package *packages,
                                  size_t count);

/* Makes `total` the answer for both. */
void answer_add(struct answer *total, const struct answer *part);

static inline bool answer_has_caveat(const struct answer *answer)
{
    return answer->result == RESULT_OK &&
           (answer->lacking || answer->from_ptx || answer->only_build || answer->also_lost ||
            answer->unjudged_packages);
}

/* For an input, the reason names the package that it is about. */
void answer_put_reason(struct text *out, const struct question *question,
                       const struct answer *answer, bool is_input);
