/*
 * --simulate: the answers to the program's questions about its device. Each takes the driver's
 * status and answer, and lowers the answer. NVIDIA's own libraries are told the truth.
 */
#pragma once

#include "shim/preload/base/call.h"

CUresult simulate_attribute(struct call *call, CUresult status, int *value,
                            CUdevice_attribute attribute, CUdevice device);
CUresult simulate_capability(struct call *call, CUresult status, int *major, int *minor,
                             CUdevice device);

/* Whether the caller is XLA, whose machine code for another architecture would not load. */
bool simulate_shows_real_architecture(const struct call *call);

/* `device` may be DEVICE_UNKNOWN for the current one; either answer may be NULL. */
CUresult simulate_memory(struct call *call, CUresult status, size_t *free_bytes, size_t *total,
                         CUdevice device);

CUresult simulate_kernel_attribute(struct call *call, CUresult status, int *value,
                                   CUfunction_attribute attribute, const void *handle,
                                   CUdevice device);
CUresult simulate_blocks_per_sm(struct call *call, CUresult status, int *blocks,
                                CUfunction function, int threads, size_t shared);
CUresult simulate_filling_grid(struct call *call, CUresult status, int *grid, int *threads,
                               CUfunction function, CUoccupancyB2DSize shared_for, size_t shared);
CUresult simulate_available_shared(struct call *call, CUresult status, size_t *shared,
                                   CUfunction function, int blocks);
CUresult simulate_clusters(struct call *call, CUresult status, int *count, bool scales_with_sms);
