#include "shim/preload/results/copies.h"

#include <stdlib.h>

#include "shim/common/driver/copy_destination.h"

/* The type in a copy is only the program's word, and may be "unified". */
static enum memory_kind kind_at(const struct driver *driver, CUmemorytype stated, const void *host,
                                CUdeviceptr device)
{
    if (stated == CU_MEMORYTYPE_ARRAY)
        return MEMORY_DEVICE;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    uint32_t type = 0, is_managed = 0;
    void *answers[] = {&type, &is_managed};
    driver->pointer_attributes(COUNT_OF(asked), asked, answers,
                               stated == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device);
    if (is_managed || type == CU_MEMORYTYPE_DEVICE)
        return MEMORY_DEVICE;
    return type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED : MEMORY_PAGEABLE;
}

enum memory_kind copy_read_target(const struct driver *driver, const CUDA_MEMCPY3D *copy)
{
    if (!copy->WidthInBytes || !copy->Height || !copy->Depth ||
        kind_at(driver, copy->srcMemoryType, copy->srcHost, copy->srcDevice) != MEMORY_DEVICE)
        return MEMORY_DEVICE;
    return kind_at(driver, copy->dstMemoryType, copy->dstHost, copy->dstDevice);
}

bool stream_is_capturing(const struct driver *driver, CUstream stream)
{
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    return driver->stream_capturing(stream, &state) != CUDA_SUCCESS ||
           state != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* An earlier copy to the same place is recorded before this one can replace its bytes. */
void copy_before(const struct copy_call *call)
{
    if (!call_is_recorded(&call->call))
        return;
    const struct host_rows rows = copy_destination(&call->copy);
    pending_collect_within((uintptr_t)rows.start, rows.width);
}

CUresult copy_after(const struct copy_call *call, CUresult status)
{
    const struct process_state *process = call->call.watched ? recorder_process() : NULL;
    if (!process || status != CUDA_SUCCESS)
        return call_leave(&call->call, status);
    const enum memory_kind target = copy_read_target(&process->driver, &call->copy);
    const bool is_read =
        target != MEMORY_DEVICE &&
        !(call->is_asynchronous && stream_is_capturing(&process->driver, call->stream));
    /* A copy to pageable memory is complete when the call returns, whatever the call's name. */
    if (is_read && call->is_asynchronous && target == MEMORY_PINNED) {
        pending_add(copy_destination(&call->copy), call->stream);
    } else if (is_read) {
        pending_collect();
        const struct numbered_read read = recorder_number(copy_destination(&call->copy));
        recorder_write(&read, ENTRY_READ);
    }
    return call_leave(&call->call, status);
}

CUresult wait_after(const struct call *call, CUresult status)
{
    if (call_is_recorded(call) && status == CUDA_SUCCESS)
        pending_collect();
    return call_leave(call, status);
}

struct host_function *host_function_wrap(const struct call *call, CUstream stream,
                                         struct host_function function)
{
    const struct process_state *process = call->watched ? recorder_process() : NULL;
    if (!process || (!function.function && !function.callback))
        return NULL;
    function.mark = pending_mark(stream);
    if (!function.mark.copies || stream_is_capturing(&process->driver, stream))
        return NULL;
    struct host_function *wrapped = malloc(sizeof *wrapped);
    if (wrapped)
        *wrapped = function;
    return wrapped;
}

void host_function_run(void *wrapped)
{
    const struct host_function function = *(struct host_function *)wrapped;
    free(wrapped);
    pending_reached(function.mark);
    function.function(function.data);
}

void host_function_run_callback(CUstream stream, CUresult status, void *wrapped)
{
    const struct host_function function = *(struct host_function *)wrapped;
    free(wrapped);
    if (status == CUDA_SUCCESS)
        pending_reached(function.mark);
    function.callback(stream, status, function.data);
}

CUresult host_function_after(const struct call *call, CUresult status,
                             struct host_function *wrapped)
{
    if (status != CUDA_SUCCESS)
        free(wrapped);
    return call_leave(call, status);
}
