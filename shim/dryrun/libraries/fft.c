/* The models of cuFFT. */
#include <library_types.h>
#include <stdlib.h>

#include "shim/dryrun/libraries/constants.h"
#include "shim/dryrun/libraries/handle.h"
#include "shim/dryrun/libraries/layouts.h"
#include "shim/dryrun/libraries/models.h"
#include "shim/dryrun/libraries/types.h"

enum {
    MOST_PLANS = 1 << 16 /* PyTorch keeps up to 4,096 for each device */
};

struct plan {
    struct handle *handle;
    bool allocates; /* its own work area */
    int64_t data_size, work_size;
    int32_t gpu_count; /* 0 unless the program has chosen them */
    int32_t gpus[MOST_SPREAD_GPUS];
};

/* By number. 0 is no plan. */
static _Atomic(struct plan *) plans[MOST_PLANS];

static struct plan *plan_of(struct call *call)
{
    const int32_t number = call_int(call, "plan");
    struct plan *plan = number > 0 && number < MOST_PLANS ? plans[number] : NULL;
    if (plan) {
        call->handle = plan->handle;
        call->stream = plan->handle->stream;
    }
    return plan;
}

static void destroy_plan(int32_t number)
{
    struct plan *plan = atomic_exchange(&plans[number], NULL);
    handle_destroy(plan->handle);
    free(plan);
}

static enum outcome create_plan(struct call *call, int32_t *number)
{
    struct plan *plan = calloc(1, sizeof *plan);
    const enum outcome outcome = !plan     ? NO_MEMORY
                                 : !number ? BAD_ARGUMENT
                                           : handle_create(call, 0, &plan->handle);
    if (!outcome) {
        plan->allocates = true;
        for (*number = 1; *number < MOST_PLANS; ++*number) {
            struct plan *none = NULL;
            if (!plans[*number] && atomic_compare_exchange_strong(&plans[*number], &none, plan))
                return DONE;
        }
        handle_destroy(plan->handle);
    }
    free(plan);
    return outcome ?: NO_MEMORY;
}

enum outcome cufft_create(struct call *call)
{
    return create_plan(call, call_pointer(call, "made"));
}

enum outcome cufft_destroy(struct call *call)
{
    if (!plan_of(call))
        return NOT_STARTED;
    destroy_plan(call_int(call, "plan"));
    return DONE;
}

struct transform {
    int32_t rank;
    int64_t lengths[3];
    int64_t batch;
    int64_t element; /* bytes of one complex value */
    bool is_real;    /* on one side */
};

static enum outcome read_transform(const struct call *call, struct transform *transform)
{
    const bool is_xt = call_named(call, "Xt"), is_wide = is_xt || call_named(call, "64");
    const void *lengths = call_pointer(call, "lengths");
    *transform = (struct transform){
        .rank = call_int_or(call, "rank", 3),
        .lengths = {call_int(call, "nx"), call_int_or(call, "ny", 1), call_int_or(call, "nz", 1)},
        .batch = is_wide ? call_long(call, "batch") : call_int_or(call, "batch", 1),
    };
    if (transform->rank < 1 || transform->rank > 3 || transform->batch < 1)
        return BAD_ARGUMENT;
    for (int32_t i = 0; i < transform->rank; i++) {
        if (lengths)
            transform->lengths[i] =
                is_wide ? ((const int64_t *)lengths)[i] : ((const int32_t *)lengths)[i];
        if (transform->lengths[i] < 1)
            return BAD_ARGUMENT;
    }
    if (is_xt) {
        const struct data_type input = type_of_cuda(call_int(call, "input"));
        const struct data_type output = type_of_cuda(call_int(call, "output"));
        transform->element = max64(input.bits, output.bits) / 8;
        transform->is_real = !input.is_complex || !output.is_complex;
    } else {
        const int32_t type = call_int(call, "type");
        transform->element = type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D ? 16 : 8;
        transform->is_real = type != CUFFT_C2C && type != CUFFT_Z2Z;
    }
    return DONE;
}

static int64_t data_size(const struct transform *transform)
{
    int64_t size = transform->batch * transform->element;
    for (int32_t i = 0; i < transform->rank; i++)
        size *= transform->lengths[i];
    return transform->is_real ? size / 2 : size;
}

static bool has_large_prime(int64_t length)
{
    for (int64_t factor = 2; factor <= 127; factor++) {
        while (length % factor == 0)
            length /= factor;
    }
    return length > 1;
}

/*
 * Fitted to cuFFT 12.0 on an H100. A short length is done in shared memory. A long one needs a copy
 * of the data, and one with a large prime factor is done as a longer convolution.
 */
static int64_t work_size(const struct transform *transform)
{
    int64_t copies = 0;
    for (int32_t i = 0; i < transform->rank; i++) {
        if (transform->lengths[i] > 16384)
            copies =
                max64(copies, has_large_prime(transform->lengths[i]) ? 4 + transform->is_real : 1);
    }
    return copies * data_size(transform);
}

enum outcome cufft_estimate(struct call *call)
{
    struct transform transform;
    const enum outcome outcome = read_transform(call, &transform);
    if (!outcome)
        call_put_long(call, "work_size", work_size(&transform));
    return outcome;
}

static void tell_work_size(const struct call *call, const struct plan *plan)
{
    int64_t *sizes = call_pointer(call, "work_size");
    const int64_t gpus = max64(plan->gpu_count, 1);
    for (int64_t i = 0; sizes && i < gpus; i++)
        sizes[i] = plan->work_size / gpus;
}

static enum outcome make_plan(const struct call *call, struct plan *plan,
                              const struct transform *transform)
{
    plan->data_size = data_size(transform);
    plan->work_size = work_size(transform);
    tell_work_size(call, plan);
    if (!plan->allocates || !plan->work_size || plan->handle->memory)
        return DONE;
    const int64_t share = plan->work_size / max64(plan->gpu_count, 1);
    return outcome_of(cuMemAlloc(&plan->handle->memory, (size_t)share));
}

enum outcome cufft_make(struct call *call)
{
    struct transform transform;
    int32_t *number = call_pointer(call, "made");
    struct plan *plan = plan_of(call);
    enum outcome outcome = read_transform(call, &transform);
    if (outcome || plan)
        return outcome ?: make_plan(call, plan, &transform);
    outcome = number ? create_plan(call, number) : NOT_STARTED;
    if (!outcome && (outcome = make_plan(call, plans[*number], &transform)))
        destroy_plan(*number);
    return outcome;
}

enum outcome cufft_size(struct call *call)
{
    const struct plan *plan = plan_of(call);
    if (plan)
        tell_work_size(call, plan);
    return plan ? DONE : NOT_STARTED;
}

enum outcome cufft_set(struct call *call)
{
    struct plan *plan = plan_of(call);
    const int32_t *gpus = call_pointer(call, "gpus");
    const int32_t gpu_count = call_int(call, "gpu_count");
    if (!plan)
        return NOT_STARTED;
    if (gpu_count < 0 || gpu_count > MOST_SPREAD_GPUS || (gpu_count && !gpus))
        return BAD_ARGUMENT;
    if (call_named(call, "Stream"))
        plan->handle->stream = call_pointer(call, "stream");
    plan->allocates = call_int_or(call, "allocates", plan->allocates);
    for (int32_t i = 0; i < gpu_count; i++)
        plan->gpus[i] = gpus[i];
    plan->gpu_count = gpu_count ?: plan->gpu_count;
    return DONE;
}

enum outcome cufft_execute(struct call *call)
{
    const struct spread_descriptor *spread = call_pointer(call, "spread");
    const struct plan *plan = plan_of(call);
    if (!plan || !plan->data_size)
        return NOT_STARTED;
    for (int32_t i = 0; spread && i < spread->parts->count; i++)
        call_written(call, spread->parts->data[i]);
    return DONE;
}

static void free_spread(struct spread_descriptor *spread)
{
    for (int32_t i = 0; i < spread->parts->count; i++)
        cuMemFree((uintptr_t)spread->parts->data[i]);
    free(spread);
}

/* Each GPU's primary context stays retained, as by the runtime inside the real library. */
static CUresult allocate_on(int32_t gpu, size_t size, void **data)
{
    CUcontext context;
    CUdeviceptr address = 0;
    CUresult status = cuDevicePrimaryCtxRetain(&context, gpu) ?: cuCtxPushCurrent(context);
    if (!status) {
        status = cuMemAlloc(&address, size);
        cuCtxPopCurrent(&context);
    }
    *data = (void *)(uintptr_t)address;
    return status;
}

enum outcome cufft_allocate(struct call *call)
{
    const struct plan *plan = plan_of(call);
    if (!plan || !plan->gpu_count || !plan->data_size)
        return NOT_STARTED;
    struct spread_descriptor *spread = calloc(1, sizeof *spread + sizeof *spread->parts);
    if (!spread)
        return NO_MEMORY;
    struct spread_parts *parts = spread->parts = (struct spread_parts *)(spread + 1);
    spread->format = call_int(call, "format");
    for (int32_t i = 0; i < plan->gpu_count; i++, parts->count++) {
        parts->gpus[i] = plan->gpus[i];
        parts->sizes[i] = (size_t)(plan->data_size / plan->gpu_count);
        const CUresult status = allocate_on(parts->gpus[i], parts->sizes[i], &parts->data[i]);
        if (status) {
            free_spread(spread);
            return outcome_of(status);
        }
    }
    call_put_pointer(call, "made", spread);
    return DONE;
}

enum outcome cufft_free(struct call *call)
{
    struct spread_descriptor *spread = call_pointer(call, "spread");
    if (spread)
        free_spread(spread);
    return DONE;
}

/* Each GPU has one slice of the data, in order. */
enum outcome cufft_copy(struct call *call)
{
    const int32_t direction = call_int(call, "direction");
    const void *to = call_pointer(call, "to"), *from = call_pointer(call, "from");
    if (!to || !from)
        return BAD_ARGUMENT;
    const struct spread_descriptor *target = direction == CUFFT_COPY_DEVICE_TO_HOST ? NULL : to;
    const struct spread_descriptor *source = direction == CUFFT_COPY_HOST_TO_DEVICE ? NULL : from;
    const struct spread_parts *parts = target ? target->parts : source->parts;
    CUresult status = CUDA_SUCCESS;
    for (int32_t i = 0; i < parts->count && !status; i++) {
        const size_t size = parts->sizes[i], offset = (size_t)i * size;
        status =
            cuMemcpy(target ? (uintptr_t)target->parts->data[i] : (uintptr_t)to + offset,
                     source ? (uintptr_t)source->parts->data[i] : (uintptr_t)from + offset, size);
    }
    return outcome_of(status);
}
