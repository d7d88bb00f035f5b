#include "shim/cli/run/tally_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/cli/run/environment.h"

bool tally_file_open(struct tally_file *file, struct scratch *scratch, struct error *error)
{
    if (!scratch_make(scratch, error))
        return false;
    text_printf(&file->path, "%s/" TALLY_PREFIX "XXXXXX", scratch->folder.data);
    const int made = file->path.failed ? -1 : mkostemp(file->path.data, O_CLOEXEC);
    /* Above the standard three, which the caller may have left closed. */
    const int fd = made < 0 ? -1 : fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const bool ok = made >= 0 && string_list_add(&scratch->files, file->path.data) && fd >= 0 &&
                    fchmod(fd, 0622) == 0 && ftruncate(fd, 1) == 0;
    if (!ok)
        error_write(error, "cannot make a file in %s: %m", scratch->folder.data);
    if (made >= 0)
        close(made);
    file->fd = fd < 0 ? 0 : fd;
    return ok;
}

bool tally_file_export(const struct tally_file *file, enum tally tally, struct error *error)
{
    struct text paths = {0};
    const char *outer = getenv(tally_variables[tally]);
    text_printf(&paths, "%s%s%s", outer ? outer : "", outer ? ":" : "", file->path.data);
    return environment_set(tally_variables[tally], &paths, error);
}

bool tally_file_is_marked(const struct tally_file *file)
{
    struct stat status;
    return file->fd && fstat(file->fd, &status) == 0 && status.st_size == 0;
}

void tally_file_close(struct tally_file *file)
{
    if (file->fd)
        close(file->fd);
    text_close(&file->path);
    file->fd = 0;
}
