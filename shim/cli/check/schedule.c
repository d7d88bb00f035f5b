#include "shim/cli/check/schedule.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shim/common/record/escape.h"
#include "shim/common/system/clock.h"
#include "shim/common/system/terminal.h"

enum {
    TICK_MS = 200,
    GRACE_MS = 3000 /* from SIGTERM to SIGKILL, for a launcher to end its workers */
};

struct schedule {
    struct target_run *runs;
    size_t count;
    size_t started;
    size_t running;
    bool ending; /* no more are started */
    int64_t began_ms;
};

static void ask_to_end(struct target_run *run)
{
    kill(-run->pid, SIGTERM);
    run->timed_out = true;
    run->deadline_ms = clock_ms(CLOCK_MONOTONIC) + GRACE_MS;
}

static void end_all(struct schedule *schedule)
{
    schedule->ending = true;
    for (size_t i = 0; i < schedule->started; i++) {
        if (schedule->runs[i].pid && !schedule->runs[i].timed_out)
            ask_to_end(&schedule->runs[i]);
    }
}

static void poll_run(struct schedule *schedule, struct target_run *run)
{
    if (waitpid(run->pid, &run->status, WNOHANG) == run->pid) {
        if (run->timed_out)
            kill(-run->pid, SIGKILL);
        run->pid = 0;
        schedule->running--;
    } else if (clock_ms(CLOCK_MONOTONIC) >= run->deadline_ms) {
        if (run->timed_out)
            kill(-run->pid, SIGKILL);
        else
            ask_to_end(run);
    }
}

/* Short enough not to wrap, which would leave lines behind. */
static void show_progress(const struct schedule *schedule)
{
    char name[32];
    struct text safe = {0};
    snprintf(name, sizeof name, "%.31s", schedule->runs[schedule->started - 1].device.name);
    escape_terminal(&safe, name);
    fprintf(stderr, "\rcuvet: dry run %zu of %zu, for %s (%" PRId64 " s)\033[K", schedule->started,
            schedule->count, text_string(&safe),
            (clock_ms(CLOCK_MONOTONIC) - schedule->began_ms) / 1000);
    text_close(&safe);
}

/* Those that nohup or a shell has set to be ignored stay so. */
static sigset_t signals_to_wait_for(void)
{
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        struct sigaction action;
        if (sigaction(ending[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, ending[i]);
    }
    return signals;
}

bool schedule_runs(struct target_run *runs, size_t count, const struct options *options,
                   char *const *program, struct scratch *scratch, int *signal, struct error *error)
{
    struct schedule schedule = {runs, count, .began_ms = clock_ms(CLOCK_MONOTONIC)};
    const size_t jobs = (size_t)max64(options->jobs, 1);
    const bool has_terminal = terminal_takes_escapes(STDERR_FILENO);
    const sigset_t signals = signals_to_wait_for();
    sigset_t mask;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigprocmask(SIG_BLOCK, &signals, &mask);
    bool ok = true;
    *signal = 0;
    for (;;) {
        while (!schedule.ending && schedule.started < count && schedule.running < jobs) {
            struct target_run *run = &runs[schedule.started];
            run->deadline_ms = options->timeout
                                   ? clock_ms(CLOCK_MONOTONIC) + options->timeout * INT64_C(1000)
                                   : INT64_MAX;
            ok = target_run_start(run, schedule.started++, options, program, scratch, error);
            if (ok)
                schedule.running++;
            else
                end_all(&schedule);
        }
        if (!schedule.running)
            break;
        if (has_terminal)
            show_progress(&schedule);
        const int number =
            sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = TICK_MS * 1000000L});
        if (number > 0 && number != SIGCHLD) {
            *signal = number;
            end_all(&schedule);
        }
        for (size_t i = 0; i < schedule.started; i++) {
            if (runs[i].pid)
                poll_run(&schedule, &runs[i]);
        }
    }
    if (has_terminal)
        fputs("\r\033[K", stderr);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return ok;
}
