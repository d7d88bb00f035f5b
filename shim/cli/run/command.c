/*
 * `cuvet run`: sets up the environment, and then becomes the program. It stays, as the program's
 * parent, only if it has an exit status to decide or files to clear away.
 */
#include "shim/cli/run/run.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/common/filter/filter.h"
#include "shim/common/options/sources.h"
#include "shim/common/options/table.h"
#include "shim/common/system/origin.h"
#include "shim/common/system/path.h"
#include "shim/common/system/sink.h"
#include "shim/common/system/tally.h"

#define SHIM "libcuvet.so"
#define PRELOAD_SEPARATORS " :"

static const char *const stand_ins[] = {"cuvet/libcudart.so.13", "cuvet/libcudart.so.12",
                                        "cuvet/libcuda.so.1"};

struct run {
    const struct options *options;
    struct text scratch;      /* a folder of our own, if one was needed */
    struct string_list files; /* in it */
    int tallies[TALLY_COUNT];
    struct error error;
};

static bool set_variable(struct run *run, const char *name, struct text *value)
{
    const bool ok = !value->failed && setenv(name, text_string(value), 1) == 0;
    text_close(value);
    return ok || error_set(&run->error, "out of memory");
}

static bool make_scratch(struct run *run)
{
    const char *const places[] = {getenv("TMPDIR"), "/tmp", "/dev/shm", "/var/tmp"};
    for (size_t i = 0; i < COUNT_OF(places) && !run->scratch.size; i++) {
        if (!places[i] || places[i][0] != '/' || strpbrk(places[i], PRELOAD_SEPARATORS) ||
            strlen(places[i]) > TALLY_LONGEST_PATH / 2)
            continue;
        text_printf(&run->scratch, "%s/cuvet-XXXXXX", places[i]);
        /* A child that changes user can reach a file in it, but only by knowing the name. */
        if (run->scratch.failed || !mkdtemp(run->scratch.data))
            text_clear(&run->scratch);
        else
            chmod(run->scratch.data, 0711);
    }
    return run->scratch.size ||
           error_set(&run->error, "cannot make a temporary folder (%m); set TMPDIR");
}

static void clear_scratch(struct run *run)
{
    for (size_t i = 0; i < run->files.count; i++)
        unlink(run->files.items[i]);
    if (run->scratch.size)
        rmdir(run->scratch.data);
    string_list_close(&run->files);
    text_close(&run->scratch);
}

static bool open_tally(struct run *run, enum tally tally)
{
    if (!make_scratch(run))
        return false;
    struct text paths = {0};
    const char *outer = getenv(tally_variables[tally]);
    text_printf(&paths, "%s%s", outer ? outer : "", outer ? ":" : "");
    const size_t ours = paths.size;
    text_printf(&paths, "%s/" TALLY_PREFIX "XXXXXX", run->scratch.data);
    const int made = paths.failed ? -1 : mkostemp(paths.data + ours, O_CLOEXEC);
    /* Above the standard three, which the caller may have left closed. */
    const int fd = run->tallies[tally] = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const bool ok = made >= 0 && string_list_add(&run->files, paths.data + ours) && fd >= 0 &&
                    fchmod(fd, 0622) == 0 && ftruncate(fd, 1) == 0;
    if (!ok)
        error_write(&run->error, "cannot make a file in %s: %m", run->scratch.data);
    if (made >= 0)
        close(made);
    return set_variable(run, tally_variables[tally], &paths) && ok;
}

static bool is_marked(const struct run *run, enum tally tally)
{
    struct stat status;
    return fstat(run->tallies[tally], &status) == 0 && status.st_size == 0;
}

/* ../lib, seen from this program. */
static bool find_libraries(struct run *run, struct text *folder)
{
    if (!path_of_program(folder))
        return error_set(&run->error, "cannot tell where cuvet is installed: /proc is not mounted");
    for (int up = 0; up < 2 && strrchr(folder->data, '/'); up++) {
        folder->size = (size_t)(strrchr(folder->data, '/') - folder->data);
        folder->data[folder->size] = '\0';
    }
    text_puts(folder, "/lib");
    if (!strpbrk(folder->data, PRELOAD_SEPARATORS))
        return true;

    /* LD_PRELOAD has no quoting, so the folder is reached through a link. */
    if (!make_scratch(run))
        return false;
    struct text link = {0};
    text_printf(&link, "%s/lib", run->scratch.data);
    const bool ok = !link.failed && string_list_add(&run->files, link.data) &&
                    symlink(folder->data, link.data) == 0;
    if (!ok)
        error_write(&run->error, "cannot make a link to %s: %m", folder->data);
    text_close(folder);
    *folder = link;
    return ok;
}

static bool add_library(struct run *run, struct text *preload, const char *folder, const char *name)
{
    text_puts(preload, preload->size ? ":" : "");
    const size_t at = preload->size;
    text_printf(preload, "%s/%s", folder, name);
    return preload->failed || access(preload->data + at, R_OK) == 0 ||
           error_set(&run->error, "cannot read %s: %m; cuvet is not fully installed",
                     preload->data + at);
}

static bool ends_in(const char *entry, size_t length, const char *name)
{
    const size_t size = strlen(name);
    return length >= size && !strncmp(entry + length - size, name, size) &&
           (length == size || entry[length - size - 1] == '/');
}

/* The user's own, without those of an outer `cuvet run`. */
static void add_other_preloads(struct text *preload)
{
    for (const char *entry = getenv("LD_PRELOAD"); entry && *entry;) {
        const size_t length = strcspn(entry, PRELOAD_SEPARATORS);
        bool ours = ends_in(entry, length, SHIM);
        for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
            ours |= ends_in(entry, length, stand_ins[i]);
        if (length && !ours)
            text_printf(preload, ":%.*s", (int)length, entry);
        entry += length + (entry[length] != '\0');
    }
}

/* The stand-ins come last, where the real libraries would be. */
static bool set_preload(struct run *run)
{
    struct text folder = {0};
    struct text preload = {0};
    bool ok = find_libraries(run, &folder) && add_library(run, &preload, folder.data, SHIM);
    add_other_preloads(&preload);
    for (size_t i = 0; ok && run->options->dry_run.count && i < COUNT_OF(stand_ins); i++)
        ok = add_library(run, &preload, folder.data, stand_ins[i]);
    text_close(&folder);
    return set_variable(run, "LD_PRELOAD", &preload) && ok;
}

static bool hand_on_options(struct run *run)
{
    struct options handed = *run->options;
    handed.given[OPTION_ERROR_EXITCODE].count = 0;
    handed.given[OPTION_REQUIRE_CUDA].count = 0;
    struct text spelled = {0};
    struct text stream = {0};
    options_spell(&spelled, &handed);
    sink_name_stderr(&stream);
    const bool ok = set_variable(run, OPTIONS_VARIABLE, &spelled);
    return set_variable(run, SINK_STDERR_VARIABLE, &stream) && ok;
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
    bool ok = check_log(&run) && set_preload(&run) && hand_on_options(&run) &&
              (!options->error_exitcode || open_tally(&run, TALLY_FAILING)) &&
              (!options->require_cuda || open_tally(&run, TALLY_CHECKED));
    int status = 0;
    if (ok) {
        run_check_program(arguments[0]);
        if (!run.scratch.size)
            return run_exec(arguments);
        ok = run_child(arguments, &status, &run.error);
    }
    clear_scratch(&run);
    return ok ? decide_status(&run, status) : command_fail("%s", run.error.message);
}
