/*
 * --replay: which recorded process and thread a live one is. Their ids differ from run to run, so
 * they are known by rank, by arguments and by their first read.
 */
#pragma once

#include "shim/common/recording/reader.h"
#include "shim/preload/results/read_name.h"

/* A read that the program is making, and who makes it. */
struct live_read {
    uint64_t size;
    struct read_name name;
    int64_t rank;
    uint64_t command;
    bool on_main_thread;
};

bool read_matches(const struct recorded_read *recorded, const struct live_read *live);

/* The next read from `*next` on that no library made, or NULL. It moves `*next` there. */
const struct recorded_read *next_program_read(const struct recorded_thread *thread, size_t *next);

/* How well each fits, for a first read: 0 if it cannot be, FIT_MATCHES or more if the read matches.
 */
enum {
    FIT_MATCHES = 3
};
int32_t thread_fit(const struct recorded_thread *thread, const struct live_read *live);
int32_t process_fit(const struct recorded_process *process, const struct live_read *live);

/* Whether another fits as well and got other values, so that the choice is a guess. */
bool thread_has_rival(const struct recorded_process *process, const struct recorded_thread *thread,
                      const struct live_read *live);
bool process_has_rival(const struct recording *recording, const struct recorded_process *process,
                       const struct live_read *live);
