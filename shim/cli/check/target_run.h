/* One dry run of the program, for one target. */
#pragma once

#include <sys/types.h>

#include "shim/cli/run/tally_file.h"
#include "shim/common/options/options.h"

enum run_file {
    RUN_LOG,
    RUN_STDOUT,
    RUN_STDERR,
    RUN_FILE_COUNT
};

/* Start from zeros, with `device` and `argument` filled in. */
struct target_run {
    struct device device;
    const char *argument; /* the device, as --dry-run takes it */
    struct text paths[RUN_FILE_COUNT];
    struct tally_file tallies[TALLY_COUNT];

    pid_t pid; /* also its process group; 0 when it is not running */
    int64_t deadline_ms;
    bool timed_out;
    int status; /* as waitpid() gives it */
};

/* Makes its files in the scratch folder, and starts the program with its output going there. */
bool target_run_start(struct target_run *run, size_t number, const struct options *options,
                      char *const *program, struct scratch *scratch, struct error *error);
void target_run_close(struct target_run *run);
