#include "shim/cli/check/target_run.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/cli/common/commands.h"
#include "shim/common/options/sources.h"
#include "shim/common/options/table.h"
#include "shim/common/system/path.h"

/* Only the owner may read what the program printed. */
static bool make_file(struct target_run *run, enum run_file file, size_t number,
                      struct scratch *scratch, struct error *error)
{
    static const char *const endings[RUN_FILE_COUNT] = {"jsonl", "stdout", "stderr"};
    struct text *path = &run->paths[file];
    text_printf(path, "%s/%zu-%s.%s", scratch->folder.data, number + 1, path_base(run->device.id),
                endings[file]);
    if (path->failed || !string_list_add(&scratch->files, path->data))
        return error_set(error, "out of memory");
    const int fd = open(path->data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return (fd >= 0 && close(fd) == 0) || error_set(error, "cannot make %s: %m", path->data);
}

static bool redirect(int target, const char *path, int flags)
{
    const int fd = open(path, flags);
    return fd == target || (fd >= 0 && dup2(fd, target) >= 0 && close(fd) == 0);
}

/* Every run must get the same input. A file can be read again; a pipe or a terminal cannot. */
static bool redirect_all(const struct target_run *run)
{
    struct stat input;
    const bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    return redirect(STDIN_FILENO, is_file ? "/proc/self/fd/0" : "/dev/null", O_RDONLY) &&
           redirect(STDOUT_FILENO, run->paths[RUN_STDOUT].data, O_WRONLY | O_APPEND) &&
           redirect(STDERR_FILENO, run->paths[RUN_STDERR].data, O_WRONLY | O_APPEND);
}

/* The options that `run` shares with `check`, but for those that mean something else here. */
static void write_run_options(struct text *out, const struct options *options)
{
    struct options passed = *options;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!option_is_for(id, COMMAND_RUN) || id == OPTION_TARGET || id == OPTION_FORMAT ||
            id == OPTION_LOG_FILE)
            passed.given[id].count = 0;
    }
    options_to_string(out, &passed);
}

/* In the child. It does as `cuvet run --dry-run DEVICE`, and returns only if that fails. */
static int become_program(const struct target_run *run, const struct options *options,
                          char *const *program)
{
    struct error error;
    if (!redirect_all(run))
        return command_fail("cannot redirect the program's output: %m");
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++) {
        if (!tally_file_export(&run->tallies[tally], tally, &error))
            return command_fail("%s", error.message);
    }
    struct text shared = {0};
    struct text log = {0};
    write_run_options(&shared, options);
    for (const char *at = run->paths[RUN_LOG].data; *at; at++)
        text_printf(&log, *at == '%' ? "%c%%" : "%c", *at);
    if (shared.failed || log.failed)
        return command_fail("out of memory");
    char *const flags[] = {
        "--dry-run", (char *)run->argument, "--format=jsonl", "--log-file", log.data, NULL};
    const struct option_sources sources = {.arguments = flags, .variable = text_string(&shared)};
    struct options run_options;
    struct operands none;
    options_read(&run_options, COMMAND_RUN, &sources, &none);
    size_t count = 0;
    while (program[count])
        count++;
    return command_accepts(&run_options.input_errors) ? command_run(&run_options, count, program)
                                                      : EXIT_TROUBLE;
}

bool target_run_start(struct target_run *run, size_t number, const struct options *options,
                      char *const *program, struct scratch *scratch, struct error *error)
{
    bool ok = scratch_make(scratch, error);
    for (enum run_file file = 0; ok && file < RUN_FILE_COUNT; file++)
        ok = make_file(run, file, number, scratch, error);
    for (enum tally tally = 0; ok && tally < TALLY_COUNT; tally++)
        ok = tally_file_open(&run->tallies[tally], scratch, error);
    if (!ok)
        return false;
    fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        return error_set(error, "cannot start %s: %m", program[0]);
    /* A group of its own, so that a timeout ends its children too. Either call may come first. */
    setpgid(child, child);
    if (child == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(become_program(run, options, program));
    }
    run->pid = child;
    return true;
}

void target_run_close(struct target_run *run)
{
    for (enum run_file file = 0; file < RUN_FILE_COUNT; file++)
        text_close(&run->paths[file]);
    for (enum tally tally = 0; tally < TALLY_COUNT; tally++)
        tally_file_close(&run->tallies[tally]);
}
