/*
 * From an address in a loaded object to its function, file and line, within bounds on time and
 * memory that hold however large the object's debug information is. One thread at a time.
 */
#pragma once

#include "shim/common/system/objects.h"
#include "shim/preload/log/place.h"

/* The answer is good until the next call. */
const struct places *symbols_at(const struct loaded_object *object, uintptr_t address);

/* A copy to free(), which serves symbols_at() even after the object is unloaded. May be NULL. */
struct loaded_object *symbols_copy_object(const struct loaded_object *object);

/* Gives back the memory and mappings that the calls so far have used, except for their answers. */
void symbols_release(void);

/* For a forked child: another thread may have been in the middle of a call. */
void symbols_after_fork(void);
