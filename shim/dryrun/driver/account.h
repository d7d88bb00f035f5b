/*
 * Each device's memory in use: the program's allocations, and an estimate of the overhead, which is
 * what a real driver takes for contexts and code. docs/memory.md gives the measurements.
 */
#pragma once

#include "policy/code/common/image.h"
#include "shim/dryrun/driver/gpu.h"

/* What an allocation of device memory takes, once the driver has rounded it. */
uint64_t account_footprint(size_t size);

void account_charge(struct gpu *gpu, uint64_t bytes);
void account_refund(struct gpu *gpu, uint64_t bytes);

/* Moves one context's share of the overhead to a new value. An estimate is never refused. */
void account_set_overhead(struct gpu *gpu, uint64_t *share, uint64_t bytes);

/* What a context holds. A driver keeps the memory of streams and imports until the context ends. */
struct context_use {
    uint64_t modules;
    uint64_t streams, most_streams;
    enum driver_function imports;
};

/* `limits` are the context's, by CUlimit. */
uint64_t account_context_overhead(const struct gpu *gpu, const struct context_use *use,
                                  const size_t *limits);
