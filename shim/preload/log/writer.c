#include "shim/preload/log/writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "shim/common/system/abandon.h"
#include "shim/common/system/clock.h"
#include "shim/common/system/origin.h"
#include "shim/common/system/sink.h"
#include "shim/common/system/tally.h"
#include "shim/common/system/terminal.h"
#include "shim/preload/log/symbols.h"

enum {
    MOST_UNCHECKED = 100
};

static bool opened;
static struct filter *filter;

static struct {
    const char *items[MOST_UNCHECKED + 1];
    size_t count;
} unchecked;

static bool file_has_failed;
static bool memory_has_failed;

/* Another thread of the parent may have left it half changed. */
static void abandon_parents_state(void)
{
    static uint32_t owner = 1;
    if (owner == fork_generation())
        return;
    owner = fork_generation();
    while (unchecked.count)
        abandon(unchecked.items[--unchecked.count]);
    sink_after_fork();
    symbols_after_fork();
}

struct filter *writer_filter(void)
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
        static const char message[] = "cuvet: out of memory: the log lacks some records\n";
        sink_to_stderr(span_of(message, sizeof message - 1));
        memory_has_failed = true;
    }
}

static void format_record(struct text *out, record_formatter *write, const void *record,
                          bool to_file)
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

static void record_to_stderr(record_formatter *write, const void *record)
{
    struct text text = {0};
    format_record(&text, write, record, false);
    to_stderr(&text);
    text_close(&text);
}

/* The file is tried again for each record: a disk may have room again. */
void writer_put(record_formatter *write, const void *record)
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

void writer_put_event(const struct event *event)
{
    writer_put(write_event, event);
}

/* True if it was not listed before. */
static bool add_unchecked(const char *what)
{
    for (size_t i = 0; i < unchecked.count; i++) {
        if (!strcmp(unchecked.items[i], what))
            return false;
    }
    if (unchecked.count >= MOST_UNCHECKED) {
        unchecked.items[MOST_UNCHECKED] = "more than is listed here";
        unchecked.count = MOST_UNCHECKED + 1;
        return false;
    }
    const char *copy = strdup(what);
    if (copy)
        unchecked.items[unchecked.count++] = copy;
    return copy != NULL;
}

void writer_mark_failing(void)
{
    struct error error;
    if (!tally_mark(TALLY_FAILING, &error) && add_unchecked(error.message))
        writer_put_event(&(struct event){.action = "trouble", .message = error.message});
}

static bool note_unchecked(const char *what)
{
    if (options_of_process()->fail_on == FAIL_ON_UNCHECKED)
        writer_mark_failing();
    return add_unchecked(what);
}

void writer_unchecked(const char *what, const char *replaced)
{
    for (size_t i = 0; replaced && i < unchecked.count && i < MOST_UNCHECKED; i++) {
        char *copy = strcmp(unchecked.items[i], replaced) ? NULL : strdup(what);
        if (copy) {
            free((void *)unchecked.items[i]);
            unchecked.items[i] = copy;
        }
    }
    note_unchecked(what);
}

void writer_trouble(const char *message)
{
    if (note_unchecked(message))
        writer_put_event(&(struct event){.action = "trouble", .message = message});
}

struct name_list writer_unchecked_list(void)
{
    return (struct name_list){unchecked.items, unchecked.count};
}

/* What is wrong with an option also goes to stderr, where the user will see it at once. */
static void copy_to_stderr(const struct event *event)
{
    const char *pattern = options_of_process()->log_file;
    if (pattern && strcmp(pattern, "/dev/stderr") != 0 && !file_has_failed) {
        struct text text = {0};
        record_event(&text, &(struct record_style){.format = FORMAT_TEXT}, event);
        to_stderr(&text);
        text_close(&text);
    }
}

static void tell_error(const char *message)
{
    writer_trouble(message);
    copy_to_stderr(&(struct event){.action = "trouble", .message = message});
}

static void tell(const struct input_errors *input_errors)
{
    input_errors_tell(input_errors, tell_error);
    /* `cuvet run` has given the warnings already, once for all its processes. */
    for (size_t i = 0; i < input_errors->warnings.count && !getenv(SINK_STDERR_VARIABLE); i++) {
        const struct event event = {.action = "warning",
                                    .message = input_errors->warnings.items[i]};
        writer_put_event(&event);
        copy_to_stderr(&event);
    }
}

static void open_log(void)
{
    const struct options *options = options_of_process();
    struct input_errors input_errors = {0};
    filter = filter_open(options, &input_errors);
    opened = true;
    tell(&options->input_errors);
    tell(&input_errors);
    input_errors_close(&input_errors);
}

bool writer_enter(struct saved_state *saved)
{
    saved->error_number = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
    options_of_process();
    if (!log_lock()) {
        pthread_setcancelstate(saved->cancel_state, NULL);
        errno = saved->error_number;
        return false;
    }
    abandon_parents_state();
    if (!opened)
        open_log();
    return true;
}

void writer_leave(const struct saved_state *saved)
{
    log_unlock();
    pthread_setcancelstate(saved->cancel_state, NULL);
    errno = saved->error_number;
}
