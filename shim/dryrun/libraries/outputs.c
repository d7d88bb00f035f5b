#include "shim/dryrun/libraries/outputs.h"

#include <stdlib.h>
#include <string.h>

#include "shim/common/driver/standin.h"
#include "shim/dryrun/libraries/handle.h"
#include "shim/dryrun/libraries/types.h"

enum {
    LARGEST_SCALAR = 16
};

static bool is_on_device(const void *address)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned int type = 0;
    void *place = &type;
    /* This form does not fail on ordinary memory. */
    return !cuPointerGetAttributes(1, &attribute, &place, (CUdeviceptr)(uintptr_t)address) &&
           type == CU_MEMORYTYPE_DEVICE;
}

/* A copy, as in the real library, so that a replay can answer it. False if there was none. */
static bool read_back(struct call *call, void *place, size_t size)
{
    const CUdeviceptr memory = call->handle ? call->handle->memory : 0;
    if (!memory || size > LARGEST_SCALAR)
        return false;
    call_written(call, (const void *)(uintptr_t)memory);
    return !cuMemcpyDtoHAsync(place, memory, size, call->stream) &&
           !cuStreamSynchronize(call->stream);
}

void outputs_read_back(struct call *call)
{
    uint32_t value;
    read_back(call, &value, sizeof value);
}

static void fill_zeros(struct call *call, void *place, int64_t size)
{
    memset(place, 0, (size_t)max64(size, 0)); /* device memory is host memory in a dry run */
    if (is_on_device(place) || !read_back(call, place, (size_t)size))
        call_written(call, place);
}

/*
 * For results that a program indexes with, where 0 would be out of range: `rows` times, `count`
 * numbers of `width` bytes that rise from `first`.
 */
static enum outcome fill_rising(struct call *call, void *place, int64_t first, int64_t count,
                                int64_t rows, size_t width)
{
    call_written(call, place);
    if (count < 1 || rows < 1 || !width)
        return DONE;
    char *numbers = calloc((size_t)(count * rows), width);
    if (!numbers)
        return NO_MEMORY;
    for (int64_t i = 0; i < count * rows; i++)
        memcpy(numbers + (size_t)i * width, &(int64_t){first + i % count}, width);
    cuvet_dry_run_copy(place, numbers, (size_t)(count * rows) * width);
    free(numbers);
    /* Any later write makes the driver count these as uncomputed, and it keeps their values. */
    call_written(call, (const void *)(uintptr_t)call->handle->memory);
    return DONE;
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

static enum outcome fill_result(struct call *call, size_t index, void *place)
{
    const struct parameter *parameter = &call->signature->parameters[index];
    const int32_t n = call_int(call, "n"), batch = call_int_or(call, "batch", 1);
    switch (parameter->role) {
    case ROLE_OUT:
        call_written(call, place);
        break;
    case ROLE_OUTS:
        /* A kernel may have been meant to fill the array, and then it holds no addresses. */
        for (int32_t i = 0; i < batch; i++)
            call_written(call, is_on_device(((void **)place)[i]) ? ((void **)place)[i] : NULL);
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
        fill_zeros(call, place, result_size(call, index));
        break;
    case ROLE_RESULTS:
        fill_zeros(call, place, (int64_t)n * parameter->value);
        break;
    case ROLE_INFO:
        fill_zeros(call, place, batch * (int64_t)sizeof(int32_t));
        break;
    case ROLE_INDEX:
        return fill_rising(call, place, n > 0, 1, 1, (size_t)parameter->value);
    case ROLE_PIVOTS:
        return fill_rising(call, place, 1, min64(n, call_int_or(call, "m", n)), batch,
                           (size_t)parameter->value);
    case ROLE_POSITION:
        return fill_rising(call, place, -1, 1, 1, sizeof(int32_t));
    case ROLE_ORDER:
        return fill_rising(call, place, 0, n, 1, sizeof(int32_t));
    default:
        break;
    }
    return DONE;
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
        return fill_result(call, index, place);
    }
}

enum outcome outputs_fill(struct call *call)
{
    enum outcome outcome = DONE;
    for (size_t i = 0; i < call->signature->count && !outcome; i++)
        outcome = fill_one(call, i);
    return outcome;
}
