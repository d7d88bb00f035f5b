/*
 * Threads that read the images of surveys. Surveys come back in the order in which they went in, so
 * the output does not depend on timing. One thread submits and collects.
 */
#pragma once

#include "policy/audit/survey.h"

enum {
    POOL_MOST_THREADS = 64
};

struct pool;

/* How many threads --jobs stands for. */
int64_t pool_threads(int64_t jobs);

/* With no positive count of threads, one for each core. NULL if memory ran out. */
struct pool *pool_open(int64_t threads);

/* It must be empty. */
void pool_close(struct pool *pool);

/* Whether a survey has to be collected before the next is submitted. */
bool pool_is_full(const struct pool *pool);

/* Takes over the survey. `bytes` are its module's. */
void pool_submit(struct pool *pool, const struct survey *survey, struct span bytes);

/* Waits for the oldest survey and hands it back complete. False if there is none. */
bool pool_collect(struct pool *pool, struct survey *survey, struct span *bytes);
