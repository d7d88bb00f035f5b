/* The life of a process's log: its start, its events and its summaries. */
#include "shim/preload/log/journal.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "shim/common/options/sources.h"
#include "shim/common/system/tally.h"
#include "shim/preload/log/entries.h"
#include "shim/preload/log/log.h"

/* Under the log's lock. */
static struct {
    uint32_t generation;
    journal_census *census; /* NULL until the start record */
    bool started;
    bool ended;
    uint64_t substituted;
} life;

static bool enter(struct visit *visit)
{
    if (!log_enter(visit))
        return false;
    if (life.generation != log_generation())
        life = (__typeof__(life)){.generation = log_generation()};
    return true;
}

void journal_event(const struct event *given)
{
    struct visit visit;
    if (!enter(&visit))
        return;
    struct event event = *given;
    struct text kernel = {0};
    if (event.symbol && !event.kernel) {
        record_demangle(&kernel, event.symbol);
        event.kernel = kernel.failed ? event.symbol : kernel.data;
    }
    life.substituted += !strcmp(event.action, "fallback") || !strcmp(event.action, "substitute");
    log_event(&event);
    text_close(&kernel);
    log_leave(&visit);
}

void journal_trouble(const char *format, ...)
{
    struct visit visit;
    if (!log_enter(&visit))
        return;
    char message[768];
    va_list args;
    va_start(args, format);
    errno = visit.saved_errno; /* for %m */
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    log_trouble(message);
    log_leave(&visit);
}

void journal_unseen(const char *what)
{
    struct visit visit;
    if (!log_enter(&visit))
        return;
    log_unseen(what);
    log_leave(&visit);
}

void journal_checked(void)
{
    static atomic_bool told;
    if (atomic_load_explicit(&told, memory_order_relaxed))
        return;
    const int saved_errno = errno;
    struct error error;
    if (!tally_mark(TALLY_CHECKED, &error))
        journal_trouble("%s", error.message);
    told = true;
    errno = saved_errno;
}

/* The census names kernels by symbol, and people read them demangled. */
static struct name_list demangle_all(struct name_list symbols, struct string_list *names)
{
    struct text name = {0};
    for (size_t i = 0; i < symbols.count; i++) {
        text_clear(&name);
        record_demangle(&name, symbols.items[i]);
        if (name.failed || !string_list_add(names, text_string(&name)))
            break;
    }
    text_close(&name);
    return names->count == symbols.count
               ? (struct name_list){(const char *const *)names->items, names->count}
               : symbols;
}

static void write_summary(struct text *out, const struct record_style *style, const void *summary)
{
    record_summary(out, style, summary);
}

static void finish_summary(struct summary *counted)
{
    struct visit visit;
    if (!enter(&visit))
        return;
    if (!life.ended) {
        struct summary summary = *counted;
        struct string_list never_ran = {0};
        struct string_list never_launched = {0};
        if (options_of_process()->summary_interval)
            entries_write_counts();
        entries_count(&summary);
        summary.dry_run = options_of_process()->dry_run.count > 0;
        summary.substituted = life.substituted;
        summary.never_ran = demangle_all(summary.never_ran, &never_ran);
        summary.never_launched = demangle_all(summary.never_launched, &never_launched);
        summary.unchecked = log_unseen_list();
        summary.unused_suppressions = filter_unused(log_filter());
        log_record(write_summary, &summary);
        life.ended = summary.final;
        free((void *)summary.unused_suppressions.items);
        string_list_close(&never_ran);
        string_list_close(&never_launched);
    }
    log_leave(&visit);
}

/* False once there will be no more summaries. */
static bool summarise(bool final)
{
    struct visit visit;
    if (!enter(&visit))
        return false;
    const bool due = life.started && !life.ended;
    journal_census *const census = life.census;
    log_leave(&visit);

    struct summary summary = {.final = final};
    if (due && census)
        census(&summary, finish_summary);
    else if (due)
        finish_summary(&summary);
    errno = visit.saved_errno;
    return due;
}

static void at_exit(void)
{
    summarise(true);
}

static void *summarise_at_intervals(void *unused)
{
    pthread_setname_np(pthread_self(), "cuvet-summary");
    do {
        struct timespec left = {.tv_sec = options_of_process()->summary_interval};
        while (nanosleep(&left, &left) != 0 && errno == EINTR)
            continue;
    } while (summarise(false));
    return unused;
}

/* With every signal blocked, so that none that is meant for the program lands here. */
static void start_timer(void)
{
    sigset_t all;
    sigset_t mask;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    const int cause = pthread_create(&thread, NULL, summarise_at_intervals, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (cause)
        journal_trouble("no interim summaries: cannot start a thread (%s)", strerror(cause));
    else
        pthread_detach(thread);
}

static void write_start(struct text *out, const struct record_style *style, const void *start)
{
    record_start(out, style, start);
}

void journal_start(const struct start_record *given, journal_census *census)
{
    static bool exit_is_watched; /* a forked child inherits the handler */
    struct visit visit;
    if (!enter(&visit))
        return;
    const struct options *options = options_of_process();
    const bool is_first = !life.started;
    const bool watch_exit = !exit_is_watched;
    life.started = exit_is_watched = true;
    life.census = census;

    struct text spelled = {0};
    options_spell(&spelled, options);
    struct start_record start = *given;
    start.options = text_string(&spelled);
    start.dry_run = options->dry_run.count > 0;
    log_record(write_start, &start);
    text_close(&spelled);
    log_leave(&visit);

    /* Outside the lock: each of these takes one of the C library's or the loader's. */
    if (watch_exit && atexit(at_exit) != 0)
        journal_trouble("there will be no final summary: the process is exiting, or out of memory");
    if (is_first && options->summary_interval)
        start_timer();
    errno = visit.saved_errno;
}

void journal_abort(void)
{
    summarise(true);
    abort();
}
