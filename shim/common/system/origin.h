/* Which process this is, among the many of a job. */
#pragma once

#include "policy/base/text.h"

struct host_name {
    char text[256];
};

struct host_name origin_host(void);

/* The rank that torchrun, an MPI launcher or srun gave this process, or UNKNOWN. */
int64_t origin_rank(void);

/* Appends a --log-file with its %p, %h, %r and %% filled in. With no rank, %r is 0. */
void origin_fill_in(struct text *out, const char *pattern);
