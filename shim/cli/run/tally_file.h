/* The command's side of a tally (shim/common/system/tally.h). */
#pragma once

#include "shim/cli/run/scratch.h"
#include "shim/common/system/tally.h"

/* Start from {0}. */
struct tally_file {
    struct text path;
    int fd; /* above the standard three, or 0 */
};

/* Makes the file in the scratch folder. */
bool tally_file_open(struct tally_file *file, struct scratch *scratch, struct error *error);

/* Names it in this process's environment, after those of any outer run. */
bool tally_file_export(const struct tally_file *file, enum tally tally, struct error *error);

bool tally_file_is_marked(const struct tally_file *file);
void tally_file_close(struct tally_file *file);
