/*
 * <<<>>> and cudaLaunchKernel in a shared runtime. Every launch passes this hook and then the
 * driver's, so it is tuned by its count of instructions: the thread keeps its last call, and the
 * next from the same object fills in only what differs.
 */
#include <driver_types.h>
#include <string.h>

#include "hooks/linked.h"
#include "shim/preload/calls/runtime_call.h"

/* A dim3 as its two registers carry it. Compilers copy the real one through memory, twice. */
struct passed_dim3 {
    uint64_t xy;
    uint32_t z;
};

typedef cudaError_t launcher(const void *kernel, struct passed_dim3 grid, struct passed_dim3 block,
                             void **arguments, size_t shared, cudaStream_t stream);

static THREAD_LOCAL struct {
    uint32_t stub;
    uint32_t generation;
    uintptr_t start, size; /* of the calling object */
    launcher *real;
    struct runtime_call call;
    struct launch launch;
} last;

ALWAYS_INLINE void take_extent(struct extent *extent, struct passed_dim3 passed)
{
    memcpy(extent, &passed.xy, sizeof passed.xy);
    extent->z = passed.z;
}

NEVER_INLINE static cudaError_t long_way(const void *kernel, struct passed_dim3 grid,
                                         struct passed_dim3 block, void **arguments, size_t shared,
                                         cudaStream_t stream, const void *caller)
{
    const uint32_t stub = here.stub;
    launcher *real = linked_target(stub, caller);
    const struct linked_binding *binding = linked_known(stub, caller);
    if (binding && !here.outer) {
        last.stub = stub;
        last.generation = linked_seen;
        last.start = binding->start;
        last.size = binding->size;
        last.real = real;
        last.call = linked_call(stub, NULL, NULL, &last.launch);
    }
    struct launch launch = {.shared = shared};
    take_extent(&launch.grid, grid);
    take_extent(&launch.block, block);
    struct runtime_call call = linked_call(stub, caller, kernel, &launch);
    runtime_before(&call);
    const cudaError_t status = real(kernel, grid, block, arguments, shared, stream);
    runtime_after(&call, (int32_t)status);
    return status;
}

NEVER_INLINE COLD static cudaError_t refused(cudaError_t status)
{
    runtime_after(&last.call, (int32_t)status);
    return status;
}

cudaError_t on_runtime_launch(const void *kernel, struct passed_dim3 grid, struct passed_dim3 block,
                              void **arguments, size_t shared, cudaStream_t stream)
{
    const void *caller = __builtin_return_address(0);
    if (!LIKELY(!here.outer && !here.inside && shared <= UINT32_MAX && here.stub == last.stub &&
                (uintptr_t)caller - last.start < last.size &&
                last.generation == atomic_load_explicit(&linked_generation, memory_order_relaxed)))
        return long_way(kernel, grid, block, arguments, shared, stream, caller);
    here.outer = &last.call;
    last.call.caller = caller;
    last.call.kernel = kernel;
    last.call.symbol = NULL;
    last.call.handled = last.call.explained = false;
    take_extent(&last.launch.grid, grid);
    take_extent(&last.launch.block, block);
    last.launch.shared = shared;
    const cudaError_t status = last.real(kernel, grid, block, arguments, shared, stream);
    if (!LIKELY(status == cudaSuccess))
        return refused(status);
    here.outer = NULL;
    return cudaSuccess;
}
