/* Starts the program, and passes signals and its exit status on unchanged. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shim/cli/run/run.h"

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

static bool has_separator(char *const *arguments)
{
    while (*arguments && strcmp(*arguments, "--") != 0)
        arguments++;
    return *arguments != NULL;
}

int run_exec(char *const *arguments)
{
    execvp(arguments[0], arguments);
    const int cause = errno;
    const bool is_here = !strchr(arguments[0], '/') && access(arguments[0], F_OK) == 0;
    if (cause == ENOENT && is_here)
        command_fail("cannot run %s: it is not on PATH; did you mean ./%s?", arguments[0],
                     arguments[0]);
    else if (cause == ENOENT && !strchr(arguments[0], '/') && has_separator(arguments))
        command_fail("cannot run %s: it is not on PATH; if it is meant for an option, write the "
                     "list with commas and no spaces",
                     arguments[0]);
    else
        command_fail("cannot run %s: %s", arguments[0], strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* A terminal signals the child too, but sends a hang-up only to the session leader. */
static bool should_pass_on(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code > 0)
        return signal->si_signo == SIGHUP && getsid(0) == getpid();
    return signal->si_pid != child;
}

static int wait_for(pid_t child, const sigset_t *signals)
{
    for (;;) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) < 0)
            continue;
        if (signal.si_signo != SIGCHLD) {
            if (should_pass_on(&signal, child))
                kill(child, signal.si_signo);
            continue;
        }
        /* As a container's first process, we inherit its orphans too. */
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == child)
                return status;
        }
    }
}

bool run_child(char *const *arguments, int *status, struct error *error)
{
    sigset_t signals;
    sigset_t mask;
    struct sigaction on_child;
    sigfillset(&signals);
    /* We stop with the job, so that the shell sees it stop. */
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);

    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0)
        return error_set(error, "cannot start %s: %m", arguments[0]);
    if (child == 0) {
        /* The one signal that we cannot pass on. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            raise(SIGKILL);
        sigaction(SIGCHLD, &on_child, NULL);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        _exit(run_exec(arguments));
    }
    /* A pipe must end when the program closes it. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    *status = wait_for(child, &signals);
    return true;
}

bool run_status_is_cuvets(int status)
{
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return code == EXIT_TROUBLE || code == EXIT_CANNOT_RUN || code == EXIT_NOT_FOUND;
}

int run_end_like(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    const int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* A core dump of this process would overwrite the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return EXIT_SIGNAL_BASE + number;
}
