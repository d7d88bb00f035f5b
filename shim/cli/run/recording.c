/* Checks --record and --replay before the program starts, and sets up what its processes share. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "shim/cli/common/overwrite.h"
#include "shim/cli/run/environment.h"
#include "shim/cli/run/run.h"
#include "shim/common/recording/reader.h"
#include "shim/common/recording/writer.h"
#include "shim/common/system/file.h"

static bool is_not_the_log(const struct options *options, const char *path, struct error *error)
{
    return !options->log_file || !overwrite_hits(options->log_file, path) ||
           error_set(error, "%s is the log file too", path);
}

static bool set_up_record(const struct options *options, struct error *error)
{
    if (options->dry_run.count)
        return error_set(error, "a dry run computes nothing to record; record on a GPU, and give "
                                "the file to --replay here");
    if (!options->record_limit)
        return error_set(error, "--record-limit must be at least 1");
    if (!is_not_the_log(options, options->record, error) ||
        !recording_prepare(options->record, error))
        return false;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct text run = {0};
    text_printf(&run, "%" PRId64, now.tv_sec * 1000000000 + now.tv_nsec);
    return environment_set(RECORDING_RUN_VARIABLE, &run, error);
}

static bool check_recording(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file, which every process of the run can read",
                         path);
    struct file file;
    if (!file_open(path, &file, error))
        return false;
    struct recording recording;
    struct error why;
    bool ok = recording_open(file.bytes, &recording, &why);
    if (ok && !recording.process_count)
        ok = error_set(&why, "is empty: the recorded program never started CUDA on a GPU");
    if (!ok)
        error_write(error, "%s %s", path, why.message);
    recording_close(&recording);
    file_close(&file);
    return ok;
}

static bool set_up_replay(const struct options *options, struct scratch *scratch,
                          struct error *error)
{
    if (!is_not_the_log(options, options->replay, error) ||
        !check_recording(options->replay, error) || !scratch_make(scratch, error))
        return false;
    struct text path = {0};
    text_printf(&path, "%s/claims", scratch->folder.data);
    const int fd = !path.failed && string_list_add(&scratch->files, path.data)
                       ? open(path.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                       : -1;
    const bool made = (fd >= 0 && close(fd) == 0) ||
                      error_set(error, "cannot make a file in %s: %m", scratch->folder.data);
    return environment_set(REPLAY_CLAIMS_VARIABLE, &path, error) && made;
}

bool run_set_up_recording(const struct options *options, struct scratch *scratch,
                          struct error *error)
{
    if (options->record && !set_up_record(options, error)) {
        error_prefix(error, "--record");
        return false;
    }
    if (options->replay && !set_up_replay(options, scratch, error)) {
        error_prefix(error, "--replay");
        return false;
    }
    return true;
}
