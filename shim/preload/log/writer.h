/*
 * Formats records and writes them to the log file or stderr. Call everything here between
 * writer_enter() and writer_leave(), which hold the log's lock.
 */
#pragma once

#include "shim/common/filter/filter.h"
#include "shim/preload/base/locks.h"

/* The program's errno and cancellation state, which writer_leave() restores. */
struct saved_state {
    int error_number;
    int cancel_state;
};

/*
 * Takes the lock. The first call reads the filter's files and warns of bad options. False if this
 * thread is already inside, as when a signal handler calls exit(); then do not leave.
 */
bool writer_enter(struct saved_state *saved);
void writer_leave(const struct saved_state *saved);

struct filter *writer_filter(void);

/* Writes one record. `write` is one of record.h's writers behind a common signature. */
typedef void record_formatter(struct text *out, const struct record_style *style,
                              const void *record);
void writer_put(record_formatter *write, const void *record);
void writer_put_event(const struct event *event);

/* As log_trouble() and log_unchecked(). */
void writer_trouble(const char *message);
void writer_unchecked(const char *what, const char *replaced);

/* The strings are good for the state of the process; the array, until writer_leave(). */
struct name_list writer_unchecked_list(void);

/* Tells `cuvet run --error-exitcode`. */
void writer_mark_failing(void);
