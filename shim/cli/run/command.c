/*
 * `cuvet run`: sets up the environment, and then becomes the program. It stays, as the program's
 * parent, only if it has an exit status to decide or files to clear away.
 */
#include "shim/cli/run/run.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/cli/run/environment.h"
#include "shim/common/filter/filter.h"
#include "shim/common/system/origin.h"
#include "shim/common/system/path.h"
#include "shim/common/system/tally.h"

struct run {
    const struct options *options;
    struct scratch scratch;
    int tallies[TALLY_COUNT];
    struct error error;
};

static bool open_tally(struct run *run, enum tally tally)
{
    if (!scratch_make(&run->scratch, &run->error))
        return false;
    struct text paths = {0};
    const char *outer = getenv(tally_variables[tally]);
    text_printf(&paths, "%s%s", outer ? outer : "", outer ? ":" : "");
    const size_t ours = paths.size;
    text_printf(&paths, "%s/" TALLY_PREFIX "XXXXXX", run->scratch.folder.data);
    const int made = paths.failed ? -1 : mkostemp(paths.data + ours, O_CLOEXEC);
    /* Above the standard three, which the caller may have left closed. */
    const int fd = run->tallies[tally] = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const bool ok = made >= 0 && string_list_add(&run->scratch.files, paths.data + ours) &&
                    fd >= 0 && fchmod(fd, 0622) == 0 && ftruncate(fd, 1) == 0;
    if (!ok)
        error_write(&run->error, "cannot make a file in %s: %m", run->scratch.folder.data);
    if (made >= 0)
        close(made);
    return environment_set(tally_variables[tally], &paths, &run->error) && ok;
}

static bool is_marked(const struct run *run, enum tally tally)
{
    struct stat status;
    return fstat(run->tallies[tally], &status) == 0 && status.st_size == 0;
}

/* Now, rather than after hours of work. A log that all share is made even if it stays empty. */
static bool check_log(struct run *run)
{
    const char *pattern = run->options->log_file;
    if (!pattern)
        return true;
    struct text path = {0};
    struct text folder = {0};
    origin_fill_in(&path, pattern);
    path_folder_of(&folder, text_string(&path));
    const char *last = strrchr(pattern, '%');
    struct stat status;
    bool ok = true;
    if (last) {
        ok = strchr(last, '/') || access(text_string(&folder), W_OK) == 0;
    } else if (stat(pattern, &status) == 0 && !S_ISREG(status.st_mode) &&
               !S_ISDIR(status.st_mode)) {
        ok = access(pattern, W_OK) == 0; /* to open and close a pipe would end it */
    } else {
        const int fd = open(pattern, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        ok = fd >= 0 && close(fd) == 0;
    }
    if (!ok)
        error_write(&run->error, "--log-file: cannot write %s: %m", pattern);
    text_close(&folder);
    text_close(&path);
    return ok;
}

static int decide_status(const struct run *run, int status)
{
    const struct options *options = run->options;
    const int failure = options->error_exitcode ? options->error_exitcode : EXIT_FINDINGS;
    if (options->error_exitcode && is_marked(run, TALLY_FAILING))
        return failure;
    if (options->require_cuda && !is_marked(run, TALLY_CHECKED)) {
        command_fail("error: --require-cuda: no launch or allocation was checked");
        if (status == 0)
            return failure;
    }
    return run_end_like(status);
}

int command_run(const struct options *options, size_t count, char *const *arguments)
{
    if (!count)
        return command_fail("name a program: cuvet run [options] -- PROGRAM [ARG...]");
    struct filter *filter = command_filter(options);
    if (!filter)
        return EXIT_TROUBLE;
    filter_close(filter);

    struct run run = {.options = options};
    bool ok = check_log(&run) && run_set_up_recording(options, &run.scratch, &run.error) &&
              environment_set_up(options, &run.scratch, &run.error) &&
              (!options->error_exitcode || open_tally(&run, TALLY_FAILING)) &&
              (!options->require_cuda || open_tally(&run, TALLY_CHECKED));
    int status = 0;
    if (ok) {
        run_check_program(arguments[0]);
        if (!run.scratch.folder.size)
            return run_exec(arguments);
        ok = run_child(arguments, &status, &run.error);
    }
    scratch_remove(&run.scratch);
    return ok ? decide_status(&run, status) : command_fail("%s", run.error.message);
}
