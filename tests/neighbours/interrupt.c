/*
 * interrupt N HOW COMMAND...: disturbs the command, or a child of it, at its Nth system call of a
 * kind, and says "interrupted" on stderr if it got that far. HOW is one of:
 *   a number   that signal arrives just before the Nth call that changes a file
 *   full       that call and all later ones fail as on a full disk
 *   a path     that file is cut to nothing just after the Nth call that opens, reads or maps it
 * It uses ptrace, because a preload does not see the writes of stdio.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct user_regs_struct registers;

/* The kernel has no such call, and answers ENOSYS. */
static const unsigned long long SKIPPED = -1ULL;

static long calls_left;

static bool stat_descriptor(pid_t pid, unsigned long long fd, struct stat *status)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, (int)fd);
    return stat(path, status) == 0;
}

static bool changes_a_file(pid_t pid, const registers *call)
{
    struct stat status;
    switch (call->orig_rax) {
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_fsync:
        return stat_descriptor(pid, call->rdi, &status) && S_ISREG(status.st_mode);
    case SYS_openat:
        return call->rdx & (O_CREAT | O_TRUNC);
    default:
        return call->orig_rax == SYS_linkat || call->orig_rax == SYS_rename;
    }
}

static bool has_used(pid_t pid, const registers *call, const char *path)
{
    const unsigned long long number = call->orig_rax;
    const unsigned long long fd = number == SYS_mmap     ? call->r8
                                  : number == SYS_openat ? call->rax
                                                         : call->rdi;
    struct stat used, named;
    return (number == SYS_mmap || number == SYS_openat || number == SYS_read ||
            number == SYS_pread64) &&
           stat_descriptor(pid, fd, &used) && stat(path, &named) == 0 &&
           used.st_dev == named.st_dev && used.st_ino == named.st_ino;
}

static bool is_due(void)
{
    if (--calls_left == 0)
        fputs("interrupted\n", stderr);
    return calls_left == 0;
}

static void on_system_call(pid_t command, pid_t pid, const char *how)
{
    registers call;
    if (ptrace(PTRACE_GETREGS, pid, NULL, &call) != 0)
        return;
    const bool is_entry = (long long)call.rax == -ENOSYS && call.orig_rax != SKIPPED;
    if (how[0] == '/') {
        if (!is_entry && has_used(pid, &call, how) && is_due() && truncate(how, 0) != 0)
            abort();
    } else if (strcmp(how, "full") != 0) {
        if (is_entry && changes_a_file(pid, &call) && is_due())
            kill(-command, (int)strtol(how, NULL, 10));
    } else if (call.orig_rax == SKIPPED && (long long)call.rax == -ENOSYS) {
        call.rax = (unsigned long long)-ENOSPC;
        ptrace(PTRACE_SETREGS, pid, NULL, &call);
    } else if (is_entry && changes_a_file(pid, &call) && (is_due() || calls_left < 0)) {
        call.orig_rax = SKIPPED;
        ptrace(PTRACE_SETREGS, pid, NULL, &call);
    }
}

int main(int count, char **arguments)
{
    if (count < 4)
        return 125;
    calls_left = strtol(arguments[1], NULL, 10);
    const pid_t command = fork();
    if (command == 0) {
        signal(SIGINT, SIG_DFL);
        signal(SIGHUP, SIG_DFL);
        if (setpgid(0, 0) == 0 && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execvp(arguments[3], arguments + 3);
        perror("interrupt");
        _exit(125);
    }
    int status, result = 125;
    if (waitpid(command, &status, 0) != command || !WIFSTOPPED(status))
        return result;
    ptrace(PTRACE_SETOPTIONS, command, NULL,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
               PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC);
    ptrace(PTRACE_SYSCALL, command, NULL, NULL);
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (pid == command)
                result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            continue;
        }
        const int stop = WSTOPSIG(status);
        const bool is_call = stop == (SIGTRAP | 0x80);
        if (is_call)
            on_system_call(command, pid, arguments[2]);
        ptrace(PTRACE_SYSCALL, pid, NULL,
               (long)(is_call || stop == SIGTRAP || stop == SIGSTOP ? 0 : stop));
    }
    return result;
}
