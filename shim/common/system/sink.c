#include "shim/common/system/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "shim/common/system/abandon.h"
#include "shim/common/system/clock.h"
#include "shim/common/system/file.h"
#include "shim/common/system/origin.h"
#include "shim/common/system/path.h"

enum {
    TIMEOUT_MS = 10000,
    MAX_BACKLOG_BYTES = 32 << 20, /* more than all the notes and warnings that a process logs */
    /* Out of the way of the numbers that the program expects open() to give it. */
    FIRST_DESCRIPTOR = 512
};

struct stream {
    int fd;
    struct stat file; /* what the descriptor led to when we took it */
    bool cut;         /* the last record stops in mid-line */
    bool stalled;     /* a write timed out, so later writes do not wait */
    bool lock_stuck;  /* the same for its lock */
};

static struct stream log_file = {.fd = -1};
static struct stream standard_error = {.fd = -1};
static struct text backlog;

/*
 * A pipe keeps only PIPE_BUF bytes together, and NFS does not append atomically. A POSIX lock works
 * on both, separates processes that share a descriptor, and is released when its holder dies.
 * It covers one byte far past the end of any file.
 */
static int lock_stream(int fd, short type)
{
    struct flock lock = {.l_type = type, .l_start = INT64_MAX - 1, .l_len = 1};
    return fcntl(fd, F_SETLK, &lock);
}

static void wait_for_lock(struct stream *stream)
{
    const int64_t deadline =
        clock_ms(CLOCK_MONOTONIC) + (stream->lock_stuck || stream->stalled ? 0 : TIMEOUT_MS);
    while (lock_stream(stream->fd, F_WRLCK) != 0 && (errno == EAGAIN || errno == EACCES)) {
        if (clock_ms(CLOCK_MONOTONIC) >= deadline) {
            stream->lock_stuck = true;
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
    stream->lock_stuck = false;
}

static bool wait_until_writable(struct stream *stream)
{
    const int64_t deadline = clock_ms(CLOCK_MONOTONIC) + (stream->stalled ? 0 : TIMEOUT_MS);
    struct pollfd writable = {.fd = stream->fd, .events = POLLOUT};
    int ready;
    do
        ready = poll(&writable, 1, (int)max64(deadline - clock_ms(CLOCK_MONOTONIC), 0));
    while (ready < 0 && errno == EINTR);
    stream->stalled = ready == 0;
    return !stream->stalled;
}

/* Returns 0 or an errno. `bytes` becomes what was not written. */
static int write_bytes(struct stream *stream, struct span *bytes)
{
    /* A writable pipe takes this much without blocking. */
    const size_t step = S_ISREG(stream->file.st_mode) ? SIZE_MAX : PIPE_BUF;
    while (bytes->size) {
        if (!wait_until_writable(stream))
            return ETIMEDOUT;
        const ssize_t put = write(stream->fd, bytes->data, bytes->size < step ? bytes->size : step);
        if (put > 0) {
            stream->cut = bytes->data[put - 1] != '\n';
            *bytes = span_of(bytes->data + put, bytes->size - (size_t)put);
        } else if (put == 0 || (errno != EINTR && errno != EAGAIN)) {
            return put ? errno : EIO;
        }
    }
    return 0;
}

static int write_whole(struct stream *stream, struct span *bytes)
{
    sigset_t write_signals;
    sigset_t mask;
    sigset_t pending;
    sigemptyset(&write_signals);
    sigaddset(&write_signals, SIGPIPE);
    sigaddset(&write_signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &write_signals, &mask);
    sigpending(&pending);

    wait_for_lock(stream);
    struct span newline = span_of("\n", stream->cut);
    int cause = write_bytes(stream, &newline);
    if (!cause)
        cause = write_bytes(stream, bytes);
    lock_stream(stream->fd, F_UNLCK);

    /* Takes back the signal that our write raised, unless the program had one waiting. */
    const int raised = cause == EPIPE ? SIGPIPE : cause == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&write_signals);
        sigaddset(&write_signals, raised);
        sigtimedwait(&write_signals, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return cause;
}

/* Checks the flags too, because the program's next file may reuse a deleted log's inode number. */
static bool log_is_still_open(void)
{
    struct stat now;
    return log_file.fd >= 0 && fstat(log_file.fd, &now) == 0 &&
           file_is_same(&now, &log_file.file) && fcntl(log_file.fd, F_GETFL) & O_APPEND &&
           fcntl(log_file.fd, F_GETFD) & FD_CLOEXEC;
}

/* What is written to a file that has been deleted is lost. Leaves errno as it is. */
static bool old_log_is_reachable(void)
{
    const int cause = errno;
    struct stat now;
    const bool reachable = log_file.fd >= 0 && fstat(log_file.fd, &now) == 0 && now.st_nlink > 0;
    errno = cause;
    return reachable;
}

/* Reopens the path after a rotation or removal. If that fails, a renamed file stays in use. */
static bool open_log(const char *path)
{
    struct stat named;
    if (!log_is_still_open())
        log_file.fd = -1;
    const bool is_same = stat(path, &named) == 0 && file_is_same(&named, &log_file.file);
    if (is_same && log_file.fd >= 0)
        return true;
    if (!is_same && log_file.file.st_ino && path_names_descriptor(path)) {
        errno = EBADF;
        return log_file.fd >= 0;
    }

    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd < 0)
        return old_log_is_reachable();
    if (log_file.fd >= 0)
        close(log_file.fd);
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR);
    if (moved < 0 && fd <= STDERR_FILENO)
        moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved >= 0 || fd <= STDERR_FILENO) {
        close(fd);
        fd = moved;
    }
    log_file = (struct stream){.fd = fd};
    return fd >= 0 && fstat(fd, &log_file.file) == 0;
}

bool sink_to_file(const char *pattern, struct span record, struct error *error)
{
    /* This name follows descriptor 2 to whatever the program has put there. */
    if (!strcmp(pattern, "/dev/stderr")) {
        sink_to_stderr(record);
        return true;
    }
    struct text filled = {0};
    if (strchr(pattern, '%'))
        origin_fill_in(&filled, pattern);
    const char *path = filled.size ? filled.data : pattern;
    const int cause = filled.failed     ? ENOMEM
                      : !open_log(path) ? errno
                                        : write_whole(&log_file, &record);
    if (cause)
        error_write(error, "cannot write the log %s: %s", path,
                    cause == ETIMEDOUT || cause == ENXIO ? "nothing reads it" : strerror(cause));
    text_close(&filled);
    return !cause;
}

struct file_name {
    char text[48];
};

static struct file_name name_of(const struct stat *file)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64 ":%" PRIu64, (uint64_t)file->st_dev,
             (uint64_t)file->st_ino);
    return name;
}

void sink_name_stderr(struct text *out)
{
    struct stat file;
    if (fstat(STDERR_FILENO, &file) == 0)
        text_puts(out, name_of(&file).text);
}

static bool was_inherited(const struct stat *file)
{
    const char *from_command = getenv(SINK_STDERR_VARIABLE);
    char path[48];
    struct stat parents;
    snprintf(path, sizeof path, "/proc/%d/fd/2", getppid());
    return (from_command && !strcmp(from_command, name_of(file).text)) ||
           (stat(path, &parents) == 0 && file_is_same(&parents, file));
}

/*
 * A program that closes descriptor 2 gets that number for its next file. So once we have seen a
 * stderr, we follow a change only to one that cannot be such a file: test runners swap it back
 * and forth. We keep no duplicate, which would hold a daemon's pipe open.
 */
static bool stderr_is_safe(void)
{
    static struct stat first;
    static bool seen;
    struct stat now;
    if (fstat(STDERR_FILENO, &now) != 0) {
        seen = true;
        return false;
    }
    /* Neither an inherited descriptor nor one made by dup2() has this flag. */
    const bool reused = fcntl(STDERR_FILENO, F_GETFD) & FD_CLOEXEC || fileno(stderr) < 0;
    if (!seen && !reused)
        first = now;
    seen = true;
    if (!file_is_same(&now, &standard_error.file))
        standard_error = (struct stream){.fd = STDERR_FILENO, .file = now};
    return file_is_same(&now, &first) || (!reused && isatty(STDERR_FILENO)) || was_inherited(&now);
}

/* pytest puts a deleted file on descriptor 2, and shows what it holds only if the test fails. */
static bool is_captured_by_pytest(struct stat *file)
{
    return (getenv("PYTEST_VERSION") || getenv("PYTEST_CURRENT_TEST")) &&
           fstat(STDERR_FILENO, file) == 0 && S_ISREG(file->st_mode) && !file->st_nlink;
}

void sink_to_stderr(struct span record)
{
    /* The capture gets a copy. The record itself waits until pytest has restored stderr. */
    struct stream capture = {.fd = STDERR_FILENO};
    const bool captured = is_captured_by_pytest(&capture.file);
    if (captured)
        write_whole(&capture, &(struct span){record.data, record.size});
    const bool safe = !captured && stderr_is_safe();
    if (safe && backlog.size) {
        struct span rest = text_span(&backlog);
        write_whole(&standard_error, &rest);
        memmove(backlog.data, rest.data, rest.size + 1);
        backlog.size = rest.size;
    }
    if (safe && !backlog.size)
        write_whole(&standard_error, &record);
    if (record.size && backlog.size + record.size <= MAX_BACKLOG_BYTES) {
        text_append(&backlog, record.data, record.size);
        backlog.failed = false;
    }
    /* The backlog starts with the rest of a cut line, which then needs no break. */
    standard_error.cut &= !backlog.size;
}

void sink_after_fork(void)
{
    abandon(backlog.data);
    backlog = (struct text){0};
    log_file.cut = standard_error.cut = false;
}
