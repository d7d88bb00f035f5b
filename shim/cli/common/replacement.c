#include "shim/cli/common/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "policy/base/array.h"
#include "shim/cli/common/commands.h"
#include "shim/cli/common/unnamed_file.h"
#include "shim/common/system/file.h"
#include "shim/common/system/path.h"

enum {
    COPY_BYTES = 64 << 10,
    EXIT_LARGEST_RESULT = 3 /* "unknown", from `check`; a higher status is a signal's */
};

struct replacement {
    int fd;
    struct text name;   /* as the user gave it */
    struct text target; /* with links followed; empty if `fd` is the output itself */
    struct text beside; /* the new file's name until it is renamed; empty if it cannot have one */
    bool has_old;       /* a file that is not empty would be replaced */
};

static struct {
    struct replacement *items;
    size_t count;
    size_t capacity;
    bool abandoned;
} pending;

static void replacement_close(struct replacement *replacement)
{
    if (replacement->fd >= 0)
        close(replacement->fd);
    if (replacement->beside.size)
        unlink(replacement->beside.data);
    text_close(&replacement->name);
    text_close(&replacement->target);
    text_close(&replacement->beside);
}

/* Where the folder takes no unnamed file, as on NFS, the output waits in TMPDIR and is copied. */
static int open_unnamed(const char *target)
{
    struct text folder = {0};
    path_folder_of(&folder, target);
    int fd = open(text_string(&folder), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    const bool can_write = access(target, W_OK) == 0 ||
                           (errno == ENOENT && access(text_string(&folder), W_OK | X_OK) == 0);
    const int cause = errno;
    if (fd >= 0 && !can_write)
        close(fd);
    text_close(&folder);
    errno = cause;
    return !can_write ? -1 : fd >= 0 ? fd : unnamed_file_open();
}

int replacement_open(const char *path)
{
    struct replacement made = {.fd = -1};
    text_puts(&made.name, path);
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    const bool is_stream = exists && !S_ISREG(old.st_mode);
    if (ARRAY_RESERVE(pending.items, pending.capacity, pending.count + 1) &&
        (is_stream || path_follow_links(&made.target, path))) {
        if (is_stream || path_names_descriptor(made.target.data)) {
            text_close(&made.target);
            made.fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
        } else {
            made.has_old = exists && old.st_size > 0;
            made.fd = open_unnamed(made.target.data);
        }
    }
    if (made.fd < 0) {
        const int cause = errno;
        replacement_close(&made);
        errno = cause;
        return -1;
    }
    pending.items[pending.count++] = made;
    return made.fd;
}

void replacements_abandon(void)
{
    pending.abandoned = true;
}

static bool copy_bytes(int from, int to)
{
    char bytes[COPY_BYTES];
    for (uint64_t at = 0;;) {
        const int64_t got = file_read_at(from, bytes, sizeof bytes, at);
        if (got <= 0)
            return got == 0 && ftruncate(to, (off_t)at) == 0;
        if (!file_write_all(to, span_of(bytes, (size_t)got)))
            return false;
        at += (uint64_t)got;
    }
}

/* Closes `fd`. Some file systems report a full disk only now. */
static bool close_on_disk(int fd, bool written)
{
    written = written && (fsync(fd) == 0 || errno == EINVAL);
    const int cause = errno;
    if (close(fd) != 0)
        return false;
    errno = cause;
    return written;
}

static void take_permissions(int fd, const char *target)
{
    struct stat old;
    if (stat(target, &old) != 0)
        return;
    /* Only root can give a file away, but anyone can keep a group that they are in. */
    if (fchown(fd, old.st_uid, old.st_gid) != 0 && fchown(fd, (uid_t)-1, old.st_gid) != 0)
        old.st_mode &= ~(mode_t)S_IRWXG | (old.st_mode & S_IRWXO) << 3;
    fchmod(fd, old.st_mode & ACCESSPERMS);
}

static bool give_name(const struct replacement *replacement, const char *name)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", replacement->fd);
    take_permissions(replacement->fd, replacement->target.data);
    if (linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
        return fsync(replacement->fd) == 0 || errno == EINVAL;
    const int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    take_permissions(fd, replacement->target.data);
    return close_on_disk(fd, copy_bytes(replacement->fd, fd));
}

/*
 * For a file that can be written but not replaced: its folder is not ours, or it is a mount point,
 * as in a container. The space is reserved first, so that a full disk leaves it as it was.
 */
static bool overwrite_in_place(const struct replacement *replacement)
{
    const off_t size = lseek(replacement->fd, 0, SEEK_END);
    const int fd = open(replacement->target.data, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool has_space =
        !size || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == EOPNOTSUPP;
    return close_on_disk(fd, has_space && copy_bytes(replacement->fd, fd));
}

static bool cannot_be_renamed(int cause)
{
    return cause == EACCES || cause == EPERM || cause == EBUSY || cause == EROFS;
}

/* All that can run out of space, so that it is done for every file before the first rename. */
static bool write_beside(struct replacement *replacement)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number)
        number = (uint64_t)getpid() << 32 | (uint32_t)replacement->fd;
    struct text *beside = &replacement->beside;
    path_folder_of(beside, replacement->target.data);
    text_printf(beside, ".cuvet-%016" PRIx64, number);
    if (!beside->failed && give_name(replacement, beside->data))
        return true;
    const int cause = errno;
    if (!beside->failed)
        unlink(beside->data);
    text_close(beside);
    errno = cause;
    return cannot_be_renamed(cause);
}

static bool put_in_place(struct replacement *replacement)
{
    if (!replacement->beside.size)
        return overwrite_in_place(replacement);
    if (rename(replacement->beside.data, replacement->target.data) != 0)
        return cannot_be_renamed(errno) && overwrite_in_place(replacement);
    text_close(&replacement->beside);
    return true;
}

static bool for_each_file(bool (*step)(struct replacement *replacement))
{
    for (size_t i = 0; i < pending.count; i++) {
        if (pending.items[i].target.size && !step(&pending.items[i])) {
            command_fail("cannot write %s: %s", text_string(&pending.items[i].name),
                         strerror(errno));
            return false;
        }
    }
    return true;
}

bool replacements_finish(int *status)
{
    const bool failed = *status == EXIT_TROUBLE || *status > EXIT_LARGEST_RESULT;
    bool ok = !pending.abandoned;
    for (size_t i = 0; failed && ok && i < pending.count; i++) {
        ok = !pending.items[i].has_old;
        if (!ok)
            command_fail("%s is left as it was, because the command failed",
                         text_string(&pending.items[i].name));
    }
    /* A signal must not fall between two files, or leave a temporary name behind. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    ok = ok && for_each_file(write_beside) && for_each_file(put_in_place);
    for (size_t i = 0; i < pending.count; i++)
        replacement_close(&pending.items[i]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(pending.items);
    pending = (__typeof__(pending)){0};
    if (!ok && !failed)
        *status = EXIT_TROUBLE;
    return ok;
}
