/*
 * Each device's memory in use: the program's allocations, and an estimate of the overhead, which is
 * what a real driver takes for contexts and code. docs/dry-run.md gives the measurements.
 */
#pragma once

#include "shim/dryrun/driver/gpu.h"

/* What an allocation of device memory takes, once the driver has rounded it. */
uint64_t account_footprint(size_t size);

void account_charge(struct gpu *gpu, uint64_t bytes);
void account_refund(struct gpu *gpu, uint64_t bytes);

/* Moves one context's share of the overhead to a new value. An estimate is never refused. */
void account_set_overhead(struct gpu *gpu, uint64_t *share, uint64_t bytes);

/* The overhead of a context with this stack for each thread, and this many modules loaded. */
uint64_t account_context_overhead(const struct gpu *gpu, uint64_t stack, uint64_t modules);
