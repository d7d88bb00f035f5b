/*
 * Finds a loop that waits for a result which a dry run will never compute. Such a loop reads a few
 * bytes from one place again and again, and shows no other progress. docs/dry-run.md has the rules.
 */
#pragma once

#include "shim/common/driver/standin.h"

/* Both return how often such a loop has read its result, or 0 if there is none. */

/* For each uncomputed read. `peak` is the most device memory that has been in use so far. */
uint64_t waiting_after_read(const struct host_read *read, uint64_t peak);

/* When the device is full: the loop that has been filling it, if it is of this kind. */
uint64_t waiting_with_growth(void);
