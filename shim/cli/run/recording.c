/* Checks --record and --replay before the program starts, and sets up what its processes share. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "shim/cli/common/mapping.h"
#include "shim/cli/run/environment.h"
#include "shim/cli/run/run.h"
#include "shim/common/recording/reader.h"
#include "shim/common/recording/writer.h"
#include "shim/common/system/path.h"

/* A recording takes a GPU to make, so an earlier one stays until the new run has succeeded. */
static bool choose_file(const char *path, struct new_recording *recording, struct error *error)
{
    if (!recording_prepare(path, error))
        return false;
    if (!path_follow_links(&recording->target, path))
        return error_set(error, "cannot write %s: %m", path);
    if (!recording_run_of(path))
        return true;
    text_printf(&recording->beside, "%s.new", recording->target.data);
    return recording->beside.failed ? error_set(error, "out of memory")
                                    : recording_prepare(recording->beside.data, error);
}

static bool set_up_record(const struct options *options, struct new_recording *recording,
                          struct error *error)
{
    if (options->dry_run.count)
        return error_set(error, "a dry run computes nothing to record; record on a GPU, and give "
                                "the file to --replay here");
    if (!options->record_limit)
        return error_set(error, "--record-limit must be at least 1");
    if (!choose_file(options->record, recording, error))
        return false;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    recording->run = (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec);
    struct text run = {0};
    text_printf(&run, "%" PRIu64 "%s", recording->run, text_string(&recording->beside));
    return environment_set(RECORDING_RUN_VARIABLE, &run, error);
}

static bool check_recording(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file, which every process of the run can read",
                         path);
    struct file file;
    if (!mapping_open(path, &file, error))
        return false;
    struct recording recording;
    struct error why;
    bool ok = recording_open(file.bytes, &recording, &why);
    if (ok && !recording.process_count)
        ok = error_set(&why, "is empty: the recorded program never started CUDA on a GPU");
    if (mapping_has_changed())
        ok = error_set(&why, "changed while it was being read");
    if (!ok)
        error_write(error, "%s %s", path, why.message);
    recording_close(&recording);
    mapping_close(&file);
    return ok;
}

static bool set_up_replay(const struct options *options, struct scratch *scratch,
                          struct error *error)
{
    if (!check_recording(options->replay, error) || !scratch_make(scratch, error))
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
                          struct new_recording *recording, struct error *error)
{
    if (options->record && !set_up_record(options, recording, error)) {
        error_prefix(error, "--record");
        return false;
    }
    if (options->replay && !set_up_replay(options, scratch, error)) {
        error_prefix(error, "--replay");
        return false;
    }
    return true;
}

static bool put_in_place(const struct new_recording *recording)
{
    const int fd = open(recording->beside.data, O_RDONLY | O_CLOEXEC);
    const bool is_on_disk = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
    if (fd >= 0)
        close(fd);
    return is_on_disk && rename(recording->beside.data, recording->target.data) == 0;
}

void run_finish_recording(struct new_recording *recording, const char *failure)
{
    const char *beside = recording->beside.size ? recording->beside.data : NULL;
    const uint64_t run = beside ? recording_run_of(beside) : 0;
    if (beside && !run)
        unlink(beside);
    if (run && run == recording->run) {
        if (failure || !put_in_place(recording))
            command_fail("--record: %s is left as it was (%s); this run's recording is %s",
                         recording->target.data, failure ? failure : strerror(errno), beside);
    } else if (beside && recording->run) {
        command_fail("--record: %s is left as it was (this run recorded nothing)",
                     recording->target.data);
    }
    text_close(&recording->target);
    text_close(&recording->beside);
}
