/*
 * The lock that the journal's parts share, and the way from a record to the sink. Everything but
 * log_enter() is called between it and log_leave().
 */
#pragma once

#include "shim/common/filter/filter.h"

/* What the program had before we came in. */
struct visit {
    int saved_errno;
    int cancel_state;
};

/*
 * Takes the lock. The first call reads the filter's files and warns of bad options. False if this
 * thread is already inside, as when a signal handler calls exit(); then do not leave.
 */
bool log_enter(struct visit *visit);
void log_leave(const struct visit *visit);

/* Changes in a forked child, which starts with nothing written and nothing counted. */
uint32_t log_generation(void);

struct filter *log_filter(void);

/* Writes one record. `write` is one of record.h's writers behind a common signature. */
typedef void log_writer(struct text *out, const struct record_style *style, const void *record);
void log_record(log_writer *write, const void *record);
void log_event(const struct event *event);

/* As journal_trouble() and journal_unseen(). */
void log_trouble(const char *message);
void log_unseen(const char *what);

/* The strings are good for the life of the process; the array, until log_leave(). */
struct name_list log_unseen_list(void);

/* Tells `cuvet run --error-exitcode`. */
void log_failing(void);
