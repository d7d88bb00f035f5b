/* One GPU's use of another's memory. */
#pragma once

#include "shim/preload/calls/device_call.h"
#include "shim/preload/remedies/repair.h"

/* cuCtxEnablePeerAccess. device_call_after() follows. */
struct peer_call {
    struct device_call common;
    CUcontext context;
    int32_t peer; /* filled in */
};

enum answer peer_before(struct peer_call *call);

/* After the program has asked whether a pair has access. A simulated device may say no. */
CUresult peer_after_question(struct call *call, CUresult status, int *answer);

/* cuMemSetAccess. call_leave() follows. */
enum answer peers_before_grant(struct call *call, uint64_t address, const CUmemAccessDesc *grants,
                               size_t count);

/* Looks for memory that the kernel's GPU cannot reach among its arguments. Returns a refusal or 0.
 */
int32_t peers_check_arguments(const struct process_state *process,
                              const struct kernel_state *kernel, const char *api,
                              const struct launch_request *request);
