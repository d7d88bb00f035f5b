/* Peer access and memory pools, in the driver and in a shared runtime. */
#include "hooks/handlers/driver.h"
#include "hooks/handlers/runtime.h"
#include "shim/preload/calls/peers.h"
#include "shim/preload/calls/pools.h"

CUresult on_peer_enable(CUcontext context, unsigned int flags)
{
    struct peer_call call = {.context = context};
    const __typeof__(&on_peer_enable) real = hook_enter(&call.common.call, CALLER);
    if (peer_before(&call) == ANSWER_REFUSE)
        return call.common.call.refusal;
    return device_call_after(&call.common, real(context, flags));
}

CUresult on_peer_question(int *answer, CUdevice from, CUdevice to)
{
    struct call call;
    const __typeof__(&on_peer_question) real = hook_enter(&call, CALLER);
    return peer_after_question(&call, real(answer, from, to), answer);
}

CUresult on_peer_attribute(int *answer, CUdevice_P2PAttribute attribute, CUdevice from, CUdevice to)
{
    struct call call;
    const __typeof__(&on_peer_attribute) real = hook_enter(&call, CALLER);
    const CUresult status = real(answer, attribute, from, to);
    return attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED
               ? peer_after_question(&call, status, answer)
               : call_leave(&call, status);
}

CUresult on_access_grant(CUdeviceptr address, size_t size, const CUmemAccessDesc *grants,
                         size_t count)
{
    struct call call;
    const __typeof__(&on_access_grant) real = hook_enter(&call, CALLER);
    if (peers_before_grant(&call, address, grants, count) == ANSWER_REFUSE)
        return call.refusal;
    return call_leave(&call, real(address, size, grants, count));
}

CUresult on_pool_of_device(CUmemoryPool *out, CUdevice device)
{
    struct device_call call = {.device = device};
    const __typeof__(&on_pool_of_device) real = hook_enter(&call.call, CALLER);
    if (pool_before(&call) == ANSWER_REFUSE)
        return call.call.refusal;
    return device_call_after(&call, real(out, device));
}

CUresult on_pool_create(CUmemoryPool *out, const CUmemPoolProps *properties)
{
    const bool on_gpu = properties && properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    struct device_call call = {.device = on_gpu ? properties->location.id : DEVICE_UNKNOWN};
    const __typeof__(&on_pool_create) real = hook_enter(&call.call, CALLER);
    if (pool_before(&call) == ANSWER_REFUSE)
        return call.call.refusal;
    return device_call_after(&call, real(out, properties));
}

cudaError_t on_runtime_peer_enable(int peer, unsigned int flags)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_peer_enable) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(peer, flags));
}

cudaError_t on_runtime_pool_of_device(cudaMemPool_t *out, int device)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_pool_of_device) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, device));
}

cudaError_t on_runtime_pool_create(cudaMemPool_t *out, const struct cudaMemPoolProps *properties)
{
    struct runtime_call call = {0};
    const __typeof__(&on_runtime_pool_create) real = runtime_enter(&call, CALLER);
    return runtime_leave(&call, real(out, properties));
}
