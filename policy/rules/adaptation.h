/*
 * Programs adapt to their GPU, so a call made on one may never be made on another. This tells a
 * hard-coded fault from a call that follows the running device. The verdict on such a call becomes
 * an `unchecked` note: it is no error, and no pass either.
 */
#pragma once

#include "policy/base/framework.h"
#include "policy/rules/kernel_judge.h"
#include "policy/rules/launch.h"

/* What a program has asked about its device, or about one kernel. */
enum question {
    ASKED_PROPERTIES = 1 << 0, /* everything at once, so nothing shows which answers it uses */
    ASKED_ARCHITECTURE = 1 << 1,
    ASKED_SHARED_MEMORY = 1 << 2,
    ASKED_MULTIPROCESSORS = 1 << 3,
    ASKED_CLUSTERS = 1 << 4,
    ASKED_COOPERATIVE = 1 << 5,
    ASKED_MANAGED_MEMORY = 1 << 6,
    ASKED_OCCUPANCY = 1 << 7,
    ASKED_LARGEST_BLOCK = 1 << 8,
    ASKED_AVAILABLE_SHARED = 1 << 9,
    ASKED_POOLS = 1 << 10,
    ASKED_TENSOR_MAPS = 1 << 11
};

/* How much of what the program hears is the other device's. */
enum pretence {
    PRETENCE_NONE,        /* --target */
    PRETENCE_LIMITS,      /* --simulate */
    PRETENCE_ARCHITECTURE /* --simulate-arch: the compute capability too */
};

/* A launch, an opt-in or the code of one kernel, made on `running` and judged for `other`. */
struct kernel_use {
    const struct device *running, *other;
    const struct kernel_code *here, *there; /* what each of the two runs */
    const struct launch *launch;            /* or NULL */
    int64_t dynamic_shared;                 /* of the launch or the opt-in, or 0 */
    uint32_t asked;                         /* by the library that holds the kernel */
    enum framework framework;               /* that holds the kernel, or loaded it */
    bool compiled_at_run_time;
    bool is_tuned;        /* an autotuner or TorchInductor chose its configuration */
    bool object_has_code; /* some module of the kernel's library runs on `other` */
    enum pretence pretence;
};

/* Whether a kernel with this much dynamic shared memory takes all that the device gives a block. */
bool adaptation_fills_shared(const struct device *device, const struct kernel_facts *kernel,
                             int64_t dynamic);

/* Whether the next function could change any of them. If not, no evidence need be gathered. */
bool adaptation_concerns(const struct verdicts *verdicts);
void adaptation_judge_kernel(const struct kernel_use *use, struct verdicts *verdicts);

/* An allocation of device memory. */
struct memory_use {
    const struct device *running;
    enum framework framework; /* that made the call */
    uint64_t size;
    uint64_t free_seen; /* what the program last heard is free, or 0 if it never asked */
};

/* Whether its size comes from the running device's, as that of a pool does. */
bool adaptation_sizes_pool(const struct memory_use *use);

/* Whether the framework's allocator caches blocks, and frees them to try a failed request again. */
bool adaptation_retries(enum framework framework);

/* For a pool, or for a peak that a pool or a cache is part of. */
void adaptation_excuse_memory(struct verdicts *verdicts);

/* For a prefetch or advice, and for a call that needs memory pools. */
void adaptation_judge_feature(uint32_t asked, struct verdicts *verdicts);
