/*
 * A call as evidence about a target or a simulated device. This gathers what shows that the call
 * follows the running device, for policy/rules/adaptation.h to weigh.
 */
#pragma once

#include "policy/rules/library_types.h"
#include "shim/preload/cache/kernel_state.h"
#include "shim/preload/calls/judging.h"
#include "shim/preload/registry/memory_map.h"

/* One call with a kernel: a launch, an opt-in, or neither for the rules on its code. */
struct kernel_call {
    const struct kernel_state *kernel;
    const struct launch *launch;
    int64_t opt_in;
};

/* Changes the verdicts for judged_device_at(index). It leaves the running device's as they are. */
void other_devices_weigh_kernel(const struct process_state *process, struct kernel_call call,
                                size_t index, struct verdicts *verdicts);

/* Where an allocation comes from. */
struct allocator {
    bool is_vendors;
    bool retries;    /* when a request fails, it frees its cache and asks for the same again */
    bool sizes_pool; /* this request follows the running device's memory size */
};

struct allocator other_devices_allocator(const struct process_state *process, const void *caller,
                                         int32_t gpu, uint64_t device_bytes);

/* Whether the live memory has included a cache or a pool, and so says little about a target. */
bool other_devices_saw_pool(void);

/* Arithmetic in this type by one of NVIDIA's libraries, such as "cuBLAS", on each target. */
void other_devices_judge_type(const struct process_state *process, const struct subject *subject,
                              const char *library, enum type_family family);

/* The same for a library's kernel whose name shows its type. */
void other_devices_judge_kernel_type(const struct process_state *process,
                                     const struct subject *subject);
