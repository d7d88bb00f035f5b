#include "shim/cli/common/overwrite.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/cli/common/source.h"
#include "shim/common/system/origin.h"

static bool stat_regular(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

bool overwrite_hits(const char *output, const char *input)
{
    struct stat out, in;
    return stat_regular(output, &out) &&
           (strcmp(input, "-") ? stat(input, &in) : fstat(STDIN_FILENO, &in)) == 0 &&
           in.st_dev == out.st_dev && in.st_ino == out.st_ino;
}

/* What would be lost with the file, or NULL. */
static const char *content_to_protect(const char *path, bool replaces)
{
    struct stat status;
    const int fd = stat_regular(path, &status) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    /* Read, not mapped: a log may be cut short by rotation at any time. */
    char head[4096];
    const struct span bytes = span_of(head, (size_t)max64(read(fd, head, sizeof head), 0));
    close(fd);
    static const char start[] = "\"type\":\"start\"";
    if (replaces && memmem(bytes.data, bytes.size, start, strlen(start)))
        return "is the log of a run";
    return source_kind_of(bytes) != SOURCE_OTHER ? "is code or an archive" : NULL;
}

bool overwrite_check_log(const char *log_file, bool replaces, size_t count, char *const *inputs,
                         struct error *error)
{
    if (!log_file)
        return true;
    struct text path = {0};
    origin_fill_in(&path, log_file);
    const char *what = content_to_protect(text_string(&path), replaces);
    for (size_t i = 0; i < count; i++) {
        if (overwrite_hits(text_string(&path), inputs[i]))
            what = "is to be read";
    }
    text_close(&path);
    return !what || error_set(error, "log-file is %s, which %s; give another with --log-file",
                              log_file, what);
}
