/* Green contexts. Each is the primary context under another handle, with fewer multiprocessors. */
#include "shim/dryrun/driver/stream.h"

struct description {
    struct object object;
    int64_t sm_count;
};

/* The sizes in which multiprocessors can be split off, as cuda.h gives them. */
static CUdevResource resource_of(const struct gpu *gpu, int64_t sm_count)
{
    const int32_t arch = gpu->shown.arch;
    const uint32_t unit = arch >= 90 ? 8 : arch >= 70 ? 2 : 1;
    return (CUdevResource){.type = CU_DEV_RESOURCE_TYPE_SM,
                           .sm = {(uint32_t)sm_count, arch / 10 == 8 ? 4 : unit, unit}};
}

static CUresult find_green(CUgreenCtx handle, struct context **green)
{
    *green = object_find(handle, OBJECT_CONTEXT);
    return driver_ready()
               ?: *green && (*green)->green_sms ? CUDA_SUCCESS
                                                : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult require_sms(const CUdevResource *resource, CUdevResourceType type)
{
    return require(resource)
               ?: type == CU_DEV_RESOURCE_TYPE_SM ? CUDA_SUCCESS
                                                  : CUDA_ERROR_INVALID_RESOURCE_TYPE;
}

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource *resource, CUdevResourceType type)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status = gpu_find(device, &gpu) ?: require_sms(resource, type);
    if (!status)
        *resource = resource_of(gpu, gpu->shown.sm_count);
    return status;
}

CUresult cuCtxGetDevResource(CUcontext handle, CUdevResource *resource, CUdevResourceType type)
{
    SCOPED_LOCK guard = driver_lock();
    const struct context *context = object_find(handle, OBJECT_CONTEXT);
    const CUresult status = context ? require_sms(resource, type) : CUDA_ERROR_INVALID_CONTEXT;
    if (!status)
        *resource = resource_of(context->gpu, context->green_sms ?: context->gpu->shown.sm_count);
    return status;
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx handle, CUdevResource *resource,
                                  CUdevResourceType type)
{
    return cuCtxGetDevResource((CUcontext)handle, resource, type);
}

/* A real chip may give fewer groups, since each must lie within one of its own. */
CUresult cuDevSmResourceSplitByCount(CUdevResource *groups, unsigned int *count,
                                     const CUdevResource *input, CUdevResource *remaining,
                                     unsigned int flags, unsigned int least)
{
    const CUresult status = require(count && input) ?: require_sms(input, input->type);
    if (status)
        return status;
    CUdevResource part = *input;
    const bool is_fine = flags & CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING;
    const int64_t unit = is_fine ? 2 : max64(part.sm.smCoscheduledAlignment, 1);
    const uint32_t all = part.sm.smCount;
    if (least > all || !all)
        return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
    const uint32_t size = (uint32_t)min64(
        round_up(max64(least, is_fine ? 2 : max64(part.sm.minSmPartitionSize, 1)), unit), all);
    *count = groups ? (uint32_t)min64(*count, all / size) : all / size;
    part.sm.smCount = size;
    for (uint32_t i = 0; groups && i < *count; i++)
        groups[i] = part;
    part.sm.smCount = all - *count * size;
    if (remaining)
        *remaining = part;
    return CUDA_SUCCESS;
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *handle, CUdevResource *resources,
                                   unsigned int count)
{
    SCOPED_LOCK guard = driver_lock();
    CUresult status = driver_ready() ?: require(handle && resources && count);
    int64_t sm_count = 0;
    for (uint32_t i = 0; !status && i < count; i++) {
        status = require_sms(&resources[i], resources[i].type) ?: require(resources[i].sm.smCount);
        sm_count += resources[i].sm.smCount;
    }
    struct description *description =
        status ? NULL : object_new(OBJECT_DESCRIPTION, sizeof *description, NULL, NULL);
    if (!description)
        return status ?: CUDA_ERROR_OUT_OF_MEMORY;
    description->sm_count = sm_count;
    *handle = (CUdevResourceDesc)description;
    return CUDA_SUCCESS;
}

static CUresult new_green(CUgreenCtx *handle, CUdevResourceDesc described, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    const struct description *description = object_find(described, OBJECT_DESCRIPTION);
    struct gpu *gpu;
    const CUresult status = gpu_find(device, &gpu) ?: require(description);
    struct context *green = status ? NULL : object_new(OBJECT_CONTEXT, sizeof *green, NULL, NULL);
    if (!green)
        return status ?: CUDA_ERROR_OUT_OF_MEMORY;
    green->gpu = gpu;
    green->green_sms = min64(description->sm_count, gpu->shown.sm_count);
    *handle = (CUgreenCtx)green;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx *handle, CUdevResourceDesc described, CUdevice device,
                          unsigned int flags)
{
    CUcontext primary;
    return require(handle && flags == CU_GREEN_CTX_DEFAULT_STREAM)
               ?: new_green(handle, described, device)
               ?: cuDevicePrimaryCtxRetain(&primary, device);
}

static CUresult destroy_green(CUgreenCtx handle, CUdevice *device)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *green;
    const CUresult status = find_green(handle, &green);
    if (!status) {
        *device = green->gpu->ordinal;
        object_destroy(green);
    }
    return status;
}

CUresult cuGreenCtxDestroy(CUgreenCtx handle)
{
    CUdevice device = 0;
    return destroy_green(handle, &device) ?: cuDevicePrimaryCtxRelease_v2(device);
}

CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *green;
    const CUresult status = find_green(handle, &green) ?: require(context);
    if (!status)
        *context = (CUcontext)green;
    return status;
}

CUresult cuGreenCtxGetId(CUgreenCtx handle, unsigned long long *id)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *green;
    const CUresult status =
        find_green(handle ?: (CUgreenCtx)context_current_green(), &green) ?: require(id);
    if (!status)
        *id = green->object.id;
    return status;
}

static CUresult enter(CUgreenCtx handle)
{
    CUcontext context = NULL;
    return cuCtxFromGreenCtx(&context, handle) ?: cuCtxPushCurrent_v2(context);
}

static CUresult leave(CUresult status)
{
    cuCtxPopCurrent_v2(NULL);
    return status;
}

CUresult cuGreenCtxStreamCreate(CUstream *stream, CUgreenCtx handle, unsigned int flags,
                                int priority)
{
    return require(flags == CU_STREAM_NON_BLOCKING)
               ?: enter(handle) ?: leave(cuStreamCreateWithPriority(stream, flags, priority));
}

CUresult cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green)
{
    SCOPED_LOCK guard = driver_lock();
    struct stream *stream;
    const CUresult status = stream_find(handle, &stream) ?: require(green);
    if (!status)
        *green = (CUgreenCtx)stream_green(stream);
    return status;
}

CUresult cuGreenCtxRecordEvent(CUgreenCtx handle, CUevent event)
{
    return enter(handle) ?: leave(cuEventRecord(event, CU_STREAM_LEGACY));
}

CUresult cuGreenCtxWaitEvent(CUgreenCtx handle, CUevent event)
{
    return enter(handle) ?: leave(cuStreamWaitEvent(CU_STREAM_LEGACY, event, 0));
}
