#include "shim/dryrun/driver/context.h"

#include "policy/base/array.h"
#include "policy/rules/context_limit.h"
#include "policy/rules/stack.h"

static _Thread_local struct weak stack[32];
static _Thread_local size_t depth;

static CUresult usable(struct context *found, struct context **context)
{
    if (found && found->green_sms)
        found = found->gpu->primary;
    *context = found;
    return found && found->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult context_current(struct context **context)
{
    if (driver_ready())
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    return usable(weak_find(stack[depth - 1], OBJECT_CONTEXT), context);
}

CUresult context_find(CUcontext handle, struct context **context)
{
    if (!handle)
        return context_current(context);
    struct context *found = object_find(handle, OBJECT_CONTEXT);
    return driver_ready() ?: found ? usable(found, context) : CUDA_ERROR_INVALID_CONTEXT;
}

struct context *context_current_green(void)
{
    struct context *current = depth ? weak_find(stack[depth - 1], OBJECT_CONTEXT) : NULL;
    return current && current->green_sms ? current : NULL;
}

int64_t context_room_for_stacks(const struct context *context)
{
    const struct device *device = context->gpu->profile;
    const int64_t held = stack_reservation(device, (int64_t)context->limits[CU_LIMIT_STACK_SIZE]);
    return known(held) && known(device->total_memory)
               ? max64(device->total_memory - (int64_t)context->gpu->used, 0) + held
               : UNKNOWN;
}

static void update_overhead(struct context *context)
{
    const uint64_t bytes = account_context_overhead(context->gpu, &context->use, context->limits);
    account_set_overhead(context->gpu, &context->overhead, context->active ? bytes : 0);
}

void context_count_module(struct context *context, const struct code_image *image, int32_t change)
{
    context->use.modules += (uint64_t)change;
    if (change > 0 && image->imports > context->use.imports)
        context->use.imports = image->imports;
    update_overhead(context);
}

void context_count_stream(struct context *context, int32_t change)
{
    context->use.streams += (uint64_t)change;
    if (context->use.streams > context->use.most_streams)
        context->use.most_streams = context->use.streams;
    update_overhead(context);
}

void context_grow_stack(struct context *context, int64_t bytes)
{
    if (bytes <= (int64_t)context->limits[CU_LIMIT_STACK_SIZE])
        return;
    context->limits[CU_LIMIT_STACK_SIZE] = (size_t)bytes;
    update_overhead(context);
}

static void release_context(void *object)
{
    struct context *context = object;
    account_set_overhead(context->gpu, &context->overhead, 0);
    free(context->peers);
}

static struct context *new_context(struct gpu *gpu)
{
    struct context *context = object_new(OBJECT_CONTEXT, sizeof *context, NULL, release_context);
    if (context)
        context->gpu = gpu;
    return context;
}

static void activate(struct context *context)
{
    static const size_t limits[CU_LIMIT_MAX] = {[CU_LIMIT_STACK_SIZE] = 1024,
                                                [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20,
                                                [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,
                                                [CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH] = 2,
                                                [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
                                                [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64};
    static uint64_t lives;
    memcpy(context->limits, limits, sizeof limits);
    context->life = ++lives;
    context->active = true;
    update_overhead(context);
}

static void deactivate(struct context *context)
{
    object_destroy_owned(context);
    context->default_streams = NULL;
    context->use = (struct context_use){0};
    context->peer_count = 0;
    context->cache = CU_FUNC_CACHE_PREFER_NONE;
    context->active = false;
    update_overhead(context);
}

static CUresult push(const struct context *context)
{
    if (depth == COUNT_OF(stack))
        return CUDA_ERROR_OUT_OF_MEMORY;
    stack[depth++] = weak_of(context);
    return CUDA_SUCCESS;
}

static CUresult find_primary(CUdevice device, struct context **context)
{
    struct gpu *gpu;
    const CUresult status = gpu_find(device, &gpu);
    if (status)
        return status;
    if (!gpu->primary)
        gpu->primary = new_context(gpu);
    *context = gpu->primary;
    return gpu->primary ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = find_primary(device, &context) ?: require(handle);
    if (status)
        return status;
    if (!context->active)
        activate(context);
    context->retains++;
    *handle = (CUcontext)context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = find_primary(device, &context);
    if (status || !context->retains)
        return status ?: CUDA_ERROR_INVALID_CONTEXT;
    if (--context->retains == 0)
        deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = find_primary(device, &context);
    if (!status)
        deactivate(context);
    return status;
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = find_primary(device, &context) ?: require(flags <= CU_CTX_FLAGS_MASK);
    if (!status)
        context->flags = flags;
    return status;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int *flags, int *active)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = find_primary(device, &context) ?: require(flags && active);
    if (!status) {
        *flags = context->flags;
        *active = context->active;
    }
    return status;
}

CUresult cuCtxCreate_v2(CUcontext *handle, unsigned int flags, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status = gpu_find(device, &gpu) ?: require(handle && flags <= CU_CTX_FLAGS_MASK);
    if (status)
        return status;
    struct context *context = new_context(gpu);
    if (!context || push(context)) {
        object_destroy(context);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    activate(context);
    context->flags = flags;
    *handle = (CUcontext)context;
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy_v2(CUcontext handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = require(handle) ?: context_find(handle, &context);
    if (status || context == context->gpu->primary)
        return status ?: CUDA_ERROR_INVALID_CONTEXT;
    if (depth && stack[depth - 1].handle == context)
        depth--;
    object_destroy(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext handle)
{
    SCOPED_LOCK guard = driver_lock();
    const struct context *context = object_find(handle, OBJECT_CONTEXT);
    return driver_ready() ?: require(handle) ?: context ? push(context) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent_v2(CUcontext *handle)
{
    SCOPED_LOCK guard = driver_lock();
    if (!depth)
        return driver_ready() ?: CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    if (handle)
        *handle = (CUcontext)stack[depth].handle;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle)
{
    SCOPED_LOCK guard = driver_lock();
    const struct context *context = object_find(handle, OBJECT_CONTEXT);
    if (driver_ready() || (handle && !context))
        return driver_ready() ?: CUDA_ERROR_INVALID_CONTEXT;
    if (depth)
        depth--;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *handle)
{
    SCOPED_LOCK guard = driver_lock();
    const CUresult status = driver_ready() ?: require(handle);
    if (!status)
        *handle = depth ? (CUcontext)stack[depth - 1].handle : NULL;
    return status;
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_find(handle, &context) ?: require(device);
    if (!status)
        *device = context->gpu->ordinal;
    return status;
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_find(handle, &context) ?: require(id);
    if (!status)
        *id = context->life;
    return status;
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned int *version)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_find(handle, &context) ?: require(version);
    if (!status)
        *version = 3020;
    return status;
}

CUresult cuCtxGetFlags(unsigned int *flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_current(&context) ?: require(flags);
    if (!status)
        *flags = context->flags;
    return status;
}

CUresult cuCtxSetFlags(unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_current(&context) ?: require(flags <= CU_CTX_FLAGS_MASK);
    if (!status)
        context->flags = flags;
    return status;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_current(&context) ?: require(value && limit < CU_LIMIT_MAX);
    if (!status)
        *value = context->limits[limit];
    return status;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_current(&context) ?: require(limit < CU_LIMIT_MAX);
    if (status)
        return status;
    static struct verdicts verdicts; /* under the lock, and too large for the stack */
    verdicts.count = 0;
    const bool grows_stack = limit == CU_LIMIT_STACK_SIZE && value > context->limits[limit];
    context_limit_judge(context->gpu->profile, (int32_t)limit, value,
                        grows_stack ? context_room_for_stacks(context) : UNKNOWN, &verdicts);
    if (verdicts.count)
        return (CUresult)verdicts_status(&verdicts);
    context->limits[limit] = value;
    update_overhead(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *cache)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_current(&context) ?: require(cache);
    if (!status)
        *cache = context->cache;
    return status;
}

CUresult cuCtxSetCacheConfig(CUfunc_cache cache)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status =
        context_current(&context) ?: require(cache <= CU_FUNC_CACHE_PREFER_EQUAL);
    if (!status)
        context->cache = cache;
    return status;
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig *banks)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status = context_current(&context) ?: require(banks);
    if (!status)
        *banks = context->banks;
    return status;
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig banks)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    const CUresult status =
        context_current(&context) ?: require(banks <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    if (!status)
        context->banks = banks;
    return status;
}

CUresult cuCtxResetPersistingL2Cache(void)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context;
    return context_current(&context);
}

/* The peer's place among those that the context has enabled, or their count. */
static size_t find_peer(const struct context *context, const struct context *peer)
{
    size_t at = 0;
    while (at < context->peer_count && context->peers[at] != peer->life)
        at++;
    return at;
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned int flags)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context, *peer;
    const CUresult status =
        context_current(&context) ?: context_find(handle, &peer) ?: require(!flags);
    if (status)
        return status;
    if (!gpu_reaches(context->gpu, peer->gpu))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (find_peer(context, peer) < context->peer_count)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (!ARRAY_RESERVE(context->peers, context->peer_capacity, context->peer_count + 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    context->peers[context->peer_count++] = peer->life;
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext handle)
{
    SCOPED_LOCK guard = driver_lock();
    struct context *context, *peer;
    const CUresult status = context_current(&context) ?: context_find(handle, &peer);
    if (status)
        return status;
    const size_t at = find_peer(context, peer);
    if (at == context->peer_count)
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    context->peers[at] = context->peers[--context->peer_count];
    return CUDA_SUCCESS;
}
