/* What a driver's error code means when no rule on the call's arguments explains it. */
#pragma once

#include "policy/device/device.h"
#include "policy/rules/rule.h"

enum failure_kind {
    FAILURE_OTHER,      /* a status, a mistake with handles, or the end of the process */
    FAILURE_STICKY,     /* an earlier kernel crashed, and every later call returns its error */
    FAILURE_CAPTURE,    /* stream capture forbids the call, or has been invalidated */
    FAILURE_IMAGE,      /* the device cannot load a module */
    FAILURE_MEMORY,     /* the device or the host has none left */
    FAILURE_CAPABILITY, /* a limit, or a feature that the device or the driver lacks */
    FAILURE_VALUE       /* an invalid argument, which is also the code of many limits */
};

enum failure_kind failure_kind_of(int32_t status);

/* A driver call that failed. */
struct failure {
    const char *api; /* the driver's name for it, with no suffix */
    int32_t status;
    const char *status_name; /* "CUDA_ERROR_INVALID_VALUE" */
    const char *status_text; /* "invalid argument" */
};

/* Whether programs make this call to learn the answer, or as a hint, and expect it to fail so. */
bool failure_is_probe(const struct failure *failure);

/* Always adds `unexplained-failure`. */
void failure_judge_unexplained(const struct failure *failure, struct verdicts *verdicts);

/* Adds one verdict, by the code alone. `free_memory` is the device's, or UNKNOWN. */
void failure_judge(const struct failure *failure, int64_t free_memory, struct verdicts *verdicts);

/* For FAILURE_CAPTURE. `called` is the program's name for the call. */
void failure_judge_capture(const struct failure *failure, const char *called,
                           struct verdicts *verdicts);
