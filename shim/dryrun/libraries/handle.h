/* A library's handle: cublasHandle_t, curandGenerator_t, ncclComm_t and the like. */
#pragma once

#include "shim/dryrun/libraries/call.h"

enum {
    MOST_SETTINGS = 12
};

struct handle {
    uint64_t mark;
    CUdevice device;
    CUstream stream;
    int32_t settings[MOST_SETTINGS];
    CUdeviceptr memory; /* what the real library would hold; 0 if none */
    void *model_data;   /* the models' own, which they free */
};

/*
 * Makes one for the thread's device, and a context if the thread has none, as the runtime inside
 * the real library would. Fails if that library has no code for the device.
 */
enum outcome handle_create(const struct call *call, size_t memory_size, struct handle **handle);
void handle_destroy(struct handle *handle);

/* False for an object that the real library made, such as cuRAND's generators for the host. */
bool handle_is_ours(const void *object);

/* The device of the call's handle, or else the thread's. */
CUdevice handle_device(const struct call *call);

enum outcome outcome_of(CUresult status);
