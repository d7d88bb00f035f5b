#include "shim/dryrun/libraries/outputs.h"

#include <stdlib.h>
#include <string.h>

#include "shim/dryrun/libraries/handle.h"
#include "shim/dryrun/libraries/types.h"

static bool is_on_device(const void *address)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned int type = 0;
    void *place = &type;
    /* This form does not fail on ordinary memory. */
    return !cuPointerGetAttributes(1, &attribute, &place, (CUdeviceptr)(uintptr_t)address) &&
           type == CU_MEMORYTYPE_DEVICE;
}

void outputs_read_back(struct call *call)
{
    uint32_t value;
    if (!call->handle || !call->handle->memory)
        return;
    call_written(call, (const void *)(uintptr_t)call->handle->memory);
    if (!cuMemcpyDtoHAsync(&value, call->handle->memory, sizeof value, call->stream))
        cuStreamSynchronize(call->stream);
}

/* The value is a placeholder that is safe to use. Device memory is host memory in a dry run. */
static void fill(struct call *call, void *place, int byte, int64_t size)
{
    if (is_on_device(place))
        call_written(call, place);
    else
        outputs_read_back(call);
    memset(place, byte, (size_t)max64(size, 0));
}

static int64_t result_size(const struct call *call, size_t index)
{
    const struct parameter *parameters = call->signature->parameters;
    if (parameters[index].value)
        return parameters[index].value;
    while (index < call->signature->count && parameters[index].role != ROLE_TYPE)
        index++;
    return index < call->signature->count ? type_of_cuda((int32_t)call->arguments[index]).bits / 8
                                          : 0;
}

static void mark_described(struct call *call, const char *getter, const void *descriptor)
{
    void *values = NULL;
    CALL_REAL(call, getter, descriptor, &values);
    call_written(call, values);
}

static void fill_result(struct call *call, size_t index, void *place)
{
    const struct parameter *parameter = &call->signature->parameters[index];
    const int32_t n = call_int(call, "n"), batch = call_int_or(call, "batch", 1);
    switch (parameter->role) {
    case ROLE_OUT:
        call_written(call, place);
        break;
    case ROLE_OUTS:
        for (int32_t i = 0; i < batch; i++)
            call_written(call, ((void **)place)[i]);
        break;
    case ROLE_VECTOR:
        mark_described(call, "cusparseDnVecGetValues", place);
        break;
    case ROLE_MATRIX:
        mark_described(call, "cusparseDnMatGetValues", place);
        break;
    case ROLE_SPARSE_VECTOR:
        mark_described(call, "cusparseSpVecGetValues", place);
        break;
    case ROLE_SPARSE_MATRIX:
        mark_described(call, "cusparseSpMatGetValues", place);
        break;
    case ROLE_RESULT:
        fill(call, place, 0, result_size(call, index));
        break;
    case ROLE_RESULTS:
        fill(call, place, 0, (int64_t)n * parameter->value);
        break;
    case ROLE_INDEX:
        fill(call, place, 0, parameter->value);
        *(int32_t *)place = n > 0;
        break;
    case ROLE_INFO:
        fill(call, place, 0, batch * (int64_t)sizeof(int32_t));
        break;
    case ROLE_POSITION:
        fill(call, place, 0xff, sizeof(int32_t));
        break;
    case ROLE_ORDER:
        for (int32_t i = 0; i < n; i++)
            ((int32_t *)place)[i] = i;
        break;
    default:
        break;
    }
}

static enum outcome fill_one(struct call *call, size_t index)
{
    const struct parameter *parameter = &call->signature->parameters[index];
    void *place = (void *)(uintptr_t)call->arguments[index];
    const int64_t size = parameter->value ?: call->size;
    switch (parameter->role) {
    case ROLE_CREATE:
        return handle_create(call, (size_t)parameter->value * MIB, place);
    case ROLE_DESTROY:
        handle_destroy(place);
        return DONE;
    case ROLE_DELETE:
        free(place);
        return DONE;
    case ROLE_SET:
        call->handle->settings[parameter->value] = (int32_t)call->arguments[index];
        return DONE;
    case ROLE_SET_STREAM:
        call->handle->stream = place;
        return DONE;
    default:
        break;
    }
    if (!place) /* many outputs are optional */
        return DONE;
    switch (parameter->role) {
    case ROLE_NEW:
        *(void **)place = calloc(1, sizeof(int64_t));
        return *(void **)place ? DONE : NO_MEMORY;
    case ROLE_GET:
        *(int32_t *)place = call->handle->settings[parameter->value];
        return DONE;
    case ROLE_GET_STREAM:
        *(CUstream *)place = call->handle->stream;
        return DONE;
    case ROLE_INT:
        *(int32_t *)place = (int32_t)min64(size, INT32_MAX);
        return DONE;
    case ROLE_SIZE:
        *(int64_t *)place = size;
        return DONE;
    default:
        fill_result(call, index, place);
        return DONE;
    }
}

enum outcome outputs_fill(struct call *call)
{
    enum outcome outcome = DONE;
    for (size_t i = 0; i < call->signature->count && !outcome; i++)
        outcome = fill_one(call, i);
    return outcome;
}
