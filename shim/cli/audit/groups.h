/* Which of an audit's files count as one: the builds of a library, and the files of a package. */
#pragma once

#include "shim/cli/audit/collected.h"

/* One library; or several builds of one; or a package's bare files for one architecture. */
struct group {
    const struct audited_file **files;
    size_t count;
    const char *name;          /* the path, with * where the files differ */
    struct code_target target; /* for bare files that are meant for it alone; otherwise zero */
};

/* The files of an input that lie in no wheel or installed package also make one, with no path. */
struct package {
    size_t input;
    const char *path;
    const struct audited_file **files; /* of every kind */
    size_t file_count;
    struct group *groups;
    size_t group_count;
};

/* Packages come in the order in which they were found. It borrows the collected files. */
struct grouping {
    struct package *packages;
    size_t package_count;
    struct group *groups;
    size_t group_count;
    const struct audited_file **files;
};

/* False if memory ran out. Close it either way. */
bool grouping_open(struct grouping *grouping, struct collected *collected);
void grouping_close(struct grouping *grouping);

/* Whether a bare file for one architecture is meant for this device. */
bool group_serves(const struct audited_file *file, const struct device *device);
