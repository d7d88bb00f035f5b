#include "shim/common/compiler/hidden_child.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436 /* on every processor */
#endif

enum {
    STACK_BYTES = 64 << 10, /* for each of the two processes */
    MOST_SECONDS = 120,
    STREAM_COUNT = 3,
    STATUS_NOT_STARTED = 127,
    STATUS_SIGNAL = 128 /* plus its number */
};

/*
 * exec() makes any process signal its parent when it ends. So there are two: the first never calls
 * exec(), and only starts the tool and waits for it. Both share the program's memory, as after
 * vfork(), so they make nothing but system calls, and the first blocks every signal.
 */
struct child {
    const char *const *arguments;
    int streams[STREAM_COUNT];
    char *stacks;
    int descriptor_limit;
};

#define IN_CHILD __attribute__((no_sanitize("address", "thread")))

/*
 * A sanitizer or Java may replace clone(), signal() or close(), and would record in the shared
 * memory what holds only for the child. So these are called by another name, or by number.
 */
int libc_clone(int (*run)(void *), void *stack, int flags, void *context, ...) __asm__("__clone");

IN_CHILD static void restore_default(int number)
{
    static const uint64_t default_action[4];
    syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
}

IN_CHILD static int start_tool(void *context)
{
    static char *const environment[] = {"CUDA_CACHE_DISABLE=1", NULL};
    static const uint64_t only_alarm = UINT64_C(1) << (SIGALRM - 1);
    static const struct rlimit no_core;
    const struct child *child = context;
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, &no_core, NULL);
    restore_default(SIGALRM);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &only_alarm, NULL, sizeof only_alarm);
    alarm(MOST_SECONDS);
    syscall(SYS_execve, child->arguments[0], child->arguments, environment);
    return STATUS_NOT_STARTED;
}

IN_CHILD static int watch_tool(void *context)
{
    const struct child *child = context;
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    restore_default(SIGCHLD);
    for (int fd = 0; fd < STREAM_COUNT; fd++)
        syscall(SYS_dup3, child->streams[fd], fd, 0);
    /* A pipe that stayed open here would keep its reader waiting. Before Linux 5.9, one by one. */
    if (syscall(SYS_close_range, STREAM_COUNT, ~0U, 0) != 0) {
        for (int fd = STREAM_COUNT; fd < child->descriptor_limit; fd++)
            syscall(SYS_close, fd);
    }
    const int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    const pid_t tool = libc_clone(start_tool, child->stacks + STACK_BYTES, flags, context);
    int status = 0;
    if (tool < 0 || syscall(SYS_wait4, tool, &status, 0, NULL) != tool)
        return STATUS_NOT_STARTED;
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL + WTERMSIG(status);
}

static int run(struct child *child)
{
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    const pid_t watcher = libc_clone(watch_tool, child->stacks + 2 * (size_t)STACK_BYTES,
                                     CLONE_VM | CLONE_VFORK, child);
    int status = 0;
    const bool ended = watcher > 0 && waitpid(watcher, &status, (int)__WALL) == watcher;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (!ended)
        return STATUS_NOT_STARTED;
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL + WTERMSIG(status);
}

/* A file in memory, under a number that is no standard stream's even if those are closed. */
static int open_stream(void)
{
    const int first = memfd_create("cuvet", MFD_CLOEXEC);
    if (first < 0 || first >= STREAM_COUNT)
        return first;
    const int moved = fcntl(first, F_DUPFD_CLOEXEC, STREAM_COUNT);
    close(first);
    return moved;
}

static bool write_input(int fd, struct span input)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < input.size) {
        errno = EFBIG; /* to try it would raise SIGXFSZ */
        return false;
    }
    return pwrite(fd, input.data, input.size, 0) == (ssize_t)input.size;
}

static void read_stream(int fd, struct text *out)
{
    char chunk[4096];
    off_t at = 0;
    for (ssize_t got; (got = pread(fd, chunk, sizeof chunk, at)) > 0; at += got)
        text_append(out, chunk, (size_t)got);
}

static bool explain_status(int status, struct error *error)
{
    if (status == STATUS_SIGNAL + SIGALRM)
        return error_set(error, "it took more than %d seconds", MOST_SECONDS);
    if (status == STATUS_NOT_STARTED)
        return error_set(error, "it could not be started");
    if (status > STATUS_SIGNAL && status < STATUS_SIGNAL + NSIG)
        return error_set(error, "it was ended by signal %d", status - STATUS_SIGNAL);
    return status == 0 || error_set(error, "it exited with status %d", status);
}

bool hidden_child_run(const char *const *arguments, struct span input, struct text *output,
                      struct text *log, struct error *error)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    struct child child = {.arguments = arguments,
                          .stacks = malloc(2 * (size_t)STACK_BYTES),
                          .descriptor_limit = (int)min64(sysconf(_SC_OPEN_MAX), 1 << 16)};
    bool ok = child.stacks;
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        child.streams[i] = open_stream();
        ok = ok && child.streams[i] >= 0;
    }
    if (ok && write_input(child.streams[STDIN_FILENO], input)) {
        ok = explain_status(run(&child), error);
        read_stream(child.streams[STDOUT_FILENO], output);
        read_stream(child.streams[STDERR_FILENO], log);
    } else {
        ok = error_set(error, "it could not be started: %s", strerror(errno));
    }
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        if (child.streams[i] >= 0)
            close(child.streams[i]);
    }
    free(child.stacks);
    pthread_setcancelstate(cancel_state, NULL);
    return ok && (!output->failed || error_set(error, "out of memory"));
}
