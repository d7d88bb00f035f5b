/*
 * Sees every watched call that fails, after the code for that kind of call has had its say. It
 * reports crashes, broken captures, and limits that no rule explained. It stays quiet about probes,
 * and about calls that fail only because an earlier one did.
 */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/registry/process_state.h"

/* For call_on_failure. */
void failures_observe(const struct call *call, CUresult status);

/* The current device's, or UNKNOWN. */
int64_t failures_free_memory(const struct process_state *process);

/* Logs `kernel-fault` for a sticky status, once for each crash. */
void failures_log_crash(const struct process_state *process, const char *api, int32_t status);

/* A context was destroyed or reset, so a kernel can run and crash again. */
void failures_after_reset(void);

/* A copy that fails after a failed allocation is not reported, until that size is allocated. */
void failures_note_allocation(uint64_t size, bool succeeded);

/* Whether some module could not be loaded. The launch of a kernel with no handle follows from that.
 */
bool failures_image_has_failed(void);

/* Whether a finding has said why a graph was not made. Its launch then needs none. */
bool failures_graph_is_broken(void);

/* These leave the call. */
CUresult failures_after_begin_capture(struct call *call, CUresult status);
CUresult failures_after_end_capture(struct call *call, CUresult status);

/* For a call that cuvet only watches. Any of these may be a handle of a module or a kernel. */
CUresult failures_after_watched(struct call *call, CUresult status, const uintptr_t *arguments,
                                size_t count);
