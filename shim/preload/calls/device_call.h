/* A call whose arguments can be judged against a device alone, with no kernel or allocation. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/calls/judging.h"

/* It is the first member of the structure that holds the arguments, which `judge` is given. */
struct device_call {
    struct call call;
    judge_function *judge;
    int32_t device; /* DEVICE_UNKNOWN for the current one, which is then filled in */
    const struct process_state *process;
    CUresult status; /* the driver's answer, once it has given one */
};

/* Judges the call for every device. NVIDIA's own libraries are not judged. */
enum answer device_call_before(struct device_call *call);

/* Logs the running device's verdicts, if the driver refused the call with their code. */
CUresult device_call_after(struct device_call *call, CUresult status);
