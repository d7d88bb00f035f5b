#include "shim/dryrun/libraries/handle.h"

#include <stdlib.h>

#include "shim/dryrun/libraries/real_code.h"

#define HANDLE_MARK UINT64_C(0x6863746576756321) /* no address looks like this */

enum outcome outcome_of(CUresult status)
{
    switch (status) {
    case CUDA_SUCCESS:
        return DONE;
    case CUDA_ERROR_OUT_OF_MEMORY:
        return NO_MEMORY;
    default:
        return FAILED;
    }
}

static CUresult enter_context(CUdevice *device)
{
    CUcontext context = NULL;
    CUresult status = cuInit(0) ?: cuCtxGetCurrent(&context);
    if (!status && !context)
        status = cuDevicePrimaryCtxRetain(&context, 0) ?: cuCtxSetCurrent(context);
    return status ?: cuCtxGetDevice(device);
}

enum outcome handle_create(const struct call *call, size_t memory_size, struct handle **handle)
{
    struct handle made = {.mark = HANDLE_MARK};
    if (!handle)
        return BAD_ARGUMENT;
    if (enter_context(&made.device))
        return NOT_STARTED;
    const enum outcome outcome =
        real_code_judge(call, made.device)
            ?: outcome_of(memory_size ? cuMemAlloc(&made.memory, memory_size) : CUDA_SUCCESS);
    if (outcome)
        return outcome;
    struct handle *kept = malloc(sizeof *kept);
    if (!kept) {
        cuMemFree(made.memory);
        return NO_MEMORY;
    }
    *kept = made;
    *handle = kept;
    return DONE;
}

void handle_destroy(struct handle *handle)
{
    if (handle->memory)
        cuMemFree(handle->memory);
    free(handle);
}

bool handle_is_ours(const void *object)
{
    return ((const struct handle *)object)->mark == HANDLE_MARK;
}

CUdevice handle_device(const struct call *call)
{
    CUdevice device = 0;
    if (call->handle)
        return call->handle->device;
    return cuCtxGetDevice(&device) ? 0 : device;
}
