#include "shim/preload/log/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "shim/common/system/abandon.h"
#include "shim/common/system/clock.h"
#include "shim/common/system/origin.h"
#include "shim/common/system/sink.h"
#include "shim/common/system/tally.h"
#include "shim/common/system/terminal.h"
#include "shim/preload/log/symbols.h"

enum {
    MOST_UNSEEN = 100
};

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic uint32_t generation = 1;
static bool opened;
static struct filter *filter;

static struct {
    const char *items[MOST_UNSEEN + 1];
    size_t count;
} unseen;

static bool file_has_failed;
static bool memory_has_failed;

/*
 * A fork does not wait for our lock, since no order among others' fork handlers would be safe. So
 * the child abandons whatever the lock guards, which another thread may have left half changed.
 * ThreadSanitizer does not yet know, here, that the other threads are gone.
 */
__attribute__((no_sanitize("thread"))) static void in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    generation++;
}

static void abandon_parents_state(void)
{
    static uint32_t owner = 1;
    if (owner == generation)
        return;
    owner = generation;
    while (unseen.count)
        abandon(unseen.items[--unseen.count]);
    sink_after_fork();
    symbols_after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

uint32_t log_generation(void)
{
    return atomic_load_explicit(&generation, memory_order_relaxed);
}

struct filter *log_filter(void)
{
    return filter;
}

static void write_event(struct text *out, const struct record_style *style, const void *event)
{
    record_event(out, style, event);
}

static void to_stderr(const struct text *text)
{
    if (!text->failed) {
        sink_to_stderr(text_span(text));
    } else if (!memory_has_failed) {
        static const char apology[] = "cuvet: out of memory: the log lacks some records\n";
        sink_to_stderr(span_of(apology, sizeof apology - 1));
        memory_has_failed = true;
    }
}

static void format_record(struct text *out, log_writer *write, const void *record, bool to_file)
{
    const struct host_name host = origin_host();
    const int64_t rank = origin_rank();
    const struct origin origin = {clock_ms(CLOCK_REALTIME), host.text, getpid(),
                                  known(rank) ? rank : NO_NUMBER};
    const struct record_style style = {.format = options_of_process()->format,
                                       .colour = !to_file && terminal_has_colour(STDERR_FILENO),
                                       .origin = &origin};
    text_clear(out);
    write(out, &style, record);
    if (out->failed) {
        text_clear(out);
        write(out, &style, record);
    }
}

static void record_to_stderr(log_writer *write, const void *record)
{
    struct text text = {0};
    format_record(&text, write, record, false);
    to_stderr(&text);
    text_close(&text);
}

/* The file is tried again for each record: a disk may have room again. */
void log_record(log_writer *write, const void *record)
{
    const char *pattern = options_of_process()->log_file;
    if (!pattern) {
        record_to_stderr(write, record);
        return;
    }
    struct text text = {0};
    struct error error = {""};
    format_record(&text, write, record, true);
    if (text.failed || (text.size && !sink_to_file(pattern, text_span(&text), &error))) {
        if (!text.failed && !file_has_failed) {
            file_has_failed = true;
            error_prefix(&error, "logging to stderr");
            record_to_stderr(write_event,
                             &(struct event){.action = "trouble", .message = error.message});
        }
        to_stderr(&text);
    }
    text_close(&text);
}

void log_event(const struct event *event)
{
    log_record(write_event, event);
}

/* True if it is news. */
static bool add_unseen(const char *what)
{
    for (size_t i = 0; i < unseen.count; i++) {
        if (!strcmp(unseen.items[i], what))
            return false;
    }
    if (unseen.count >= MOST_UNSEEN) {
        unseen.items[MOST_UNSEEN] = "more than is listed here";
        unseen.count = MOST_UNSEEN + 1;
        return false;
    }
    const char *copy = strdup(what);
    if (copy)
        unseen.items[unseen.count++] = copy;
    return copy != NULL;
}

void log_failing(void)
{
    struct error error;
    if (!tally_mark(TALLY_FAILING, &error) && add_unseen(error.message))
        log_event(&(struct event){.action = "trouble", .message = error.message});
}

static bool note_unseen(const char *what)
{
    if (options_of_process()->fail_on == FAIL_ON_UNCHECKED)
        log_failing();
    return add_unseen(what);
}

void log_unseen(const char *what)
{
    note_unseen(what);
}

void log_trouble(const char *message)
{
    if (note_unseen(message))
        log_event(&(struct event){.action = "trouble", .message = message});
}

struct name_list log_unseen_list(void)
{
    return (struct name_list){unseen.items, unseen.count};
}

/* Whoever mistyped an option is looking at the terminal, not yet at the log. */
static void warn(const char *complaint)
{
    const char *pattern = options_of_process()->log_file;
    log_trouble(complaint);
    if (pattern && strcmp(pattern, "/dev/stderr") != 0 && !file_has_failed) {
        struct text text = {0};
        record_event(&text, &(struct record_style){.format = FORMAT_TEXT},
                     &(struct event){.action = "trouble", .message = complaint});
        to_stderr(&text);
        text_close(&text);
    }
}

static void open_log(void)
{
    const struct options *options = options_of_process();
    struct complaints complaints = {0};
    filter = filter_open(options, &complaints);
    opened = true;
    complaints_tell(&options->complaints, warn);
    complaints_tell(&complaints, warn);
    complaints_close(&complaints);
}

bool log_enter(struct visit *visit)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    visit->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    pthread_once(&once, watch_forks);
    options_of_process();
    if (pthread_mutex_lock(&lock) != 0) {
        pthread_setcancelstate(visit->cancel_state, NULL);
        errno = visit->saved_errno;
        return false;
    }
    abandon_parents_state();
    if (!opened)
        open_log();
    return true;
}

void log_leave(const struct visit *visit)
{
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(visit->cancel_state, NULL);
    errno = visit->saved_errno;
}
