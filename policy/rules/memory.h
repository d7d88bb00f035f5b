/* The Memory rules, but for kernel-memory, which launch.h applies. */
#pragma once

#include "policy/device/device.h"
#include "policy/rules/rule.h"

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_PINNED,  /* allocated or registered host memory */
    MEMORY_PAGEABLE /* host memory that CUDA has not been told of */
};

/* What is wrong with a request whatever else is allocated. */
void memory_judge_request(const struct device *device, enum memory_kind kind, uint64_t size,
                          struct verdicts *verdicts);

/* A request that memory_judge_request() passes and the driver refused with `status`. */
void memory_judge_failure(const struct device *device, enum memory_kind kind, uint64_t size,
                          uint64_t live, int32_t status, struct verdicts *verdicts);

void memory_judge_peak(const struct device *device, uint64_t peak, struct verdicts *verdicts);

/* A prefetch of managed memory, or advice that names this device. */
void memory_judge_migration(const struct device *device, struct verdicts *verdicts);

/* A stream-ordered allocation, or a call that gets or makes a pool. */
void memory_judge_pool(const struct device *device, struct verdicts *verdicts);

/* One GPU's use of another's memory. */
struct peer_use {
    int32_t from, to;
    int64_t has_access; /* a flag, or UNKNOWN */
    int64_t parameter;  /* the kernel's, that points to it; UNKNOWN for enabling the access */
};

void memory_judge_peer(const struct peer_use *use, struct verdicts *verdicts);
