/*
 * Narrows many globs down to the few that may match a name. A name matches only if it holds each
 * run of plain characters in the glob, so a glob is filed under the rarest short piece of its runs.
 */
#pragma once

#include "policy/base/base.h"

struct glob_index;

/* Borrows nothing. NULL if memory ran out. */
struct glob_index *glob_index_open(char *const *globs, size_t count);
void glob_index_close(struct glob_index *index);

/*
 * Calls `offer` with the number of each glob that may match the name or any part of it, whether as
 * a pattern or as plain text. It may offer one more than once. Safe from any thread.
 */
void glob_index_find(const struct glob_index *index, const char *name,
                     void (*offer)(void *context, size_t glob), void *context);
