/* Start-up, and the questions that --simulate answers. */
#include "hooks/handlers/driver.h"
#include "shim/preload/calls/startup.h"
#include "shim/preload/registry/process_state.h"
#include "shim/preload/remedies/simulate.h"

CUresult on_init(unsigned int flags)
{
    struct call call;
    const __typeof__(&on_init) real = hook_enter(&call, CALLER);
    const CUresult status = real(flags);
    if (status == CUDA_SUCCESS)
        hook_bind_exports();
    return startup_after_init(&call, status);
}

CUresult on_driver_version(int *version)
{
    struct call call;
    const __typeof__(&on_driver_version) real = hook_enter(&call, CALLER);
    return startup_after_version(&call, real(version), version);
}

CUresult on_device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    struct call call;
    const __typeof__(&on_device_attribute) real = hook_enter(&call, CALLER);
    return simulate_attribute(&call, real(value, attribute, device), value, attribute, device);
}

CUresult on_device_capability(int *major, int *minor, CUdevice device)
{
    struct call call;
    const __typeof__(&on_device_capability) real = hook_enter(&call, CALLER);
    return simulate_capability(&call, real(major, minor, device), major, minor, device);
}

CUresult on_device_memory(size_t *total, CUdevice device)
{
    struct call call;
    const __typeof__(&on_device_memory) real = hook_enter(&call, CALLER);
    return simulate_memory(&call, real(total, device), NULL, total, device);
}

CUresult on_memory_info(size_t *free_bytes, size_t *total)
{
    struct call call;
    const __typeof__(&on_memory_info) real = hook_enter(&call, CALLER);
    return simulate_memory(&call, real(free_bytes, total), free_bytes, total, DEVICE_UNKNOWN);
}

CUresult on_function_query(int *value, CUfunction_attribute attribute, CUfunction function)
{
    struct call call;
    const __typeof__(&on_function_query) real = hook_enter(&call, CALLER);
    return simulate_kernel_attribute(&call, real(value, attribute, function), value, attribute,
                                     function, DEVICE_UNKNOWN);
}

CUresult on_kernel_query(int *value, CUfunction_attribute attribute, CUkernel kernel,
                         CUdevice device)
{
    struct call call;
    const __typeof__(&on_kernel_query) real = hook_enter(&call, CALLER);
    return simulate_kernel_attribute(&call, real(value, attribute, kernel, device), value,
                                     attribute, kernel, device);
}

CUresult on_active_blocks(int *blocks, CUfunction function, int threads, size_t shared)
{
    struct call call;
    const __typeof__(&on_active_blocks) real = hook_enter(&call, CALLER);
    const CUresult status = real(blocks, function, threads, shared);
    return simulate_blocks_per_sm(&call, status, blocks, function, threads, shared);
}

CUresult on_active_blocks_flags(int *blocks, CUfunction function, int threads, size_t shared,
                                unsigned int flags)
{
    struct call call;
    const __typeof__(&on_active_blocks_flags) real = hook_enter(&call, CALLER);
    const CUresult status = real(blocks, function, threads, shared, flags);
    return simulate_blocks_per_sm(&call, status, blocks, function, threads, shared);
}

CUresult on_best_block(int *grid, int *threads, CUfunction function, CUoccupancyB2DSize shared_for,
                       size_t shared, int most)
{
    struct call call;
    const __typeof__(&on_best_block) real = hook_enter(&call, CALLER);
    const CUresult status = real(grid, threads, function, shared_for, shared, most);
    return simulate_filling_grid(&call, status, grid, threads, function, shared_for, shared);
}

CUresult on_best_block_flags(int *grid, int *threads, CUfunction function,
                             CUoccupancyB2DSize shared_for, size_t shared, int most,
                             unsigned int flags)
{
    struct call call;
    const __typeof__(&on_best_block_flags) real = hook_enter(&call, CALLER);
    const CUresult status = real(grid, threads, function, shared_for, shared, most, flags);
    return simulate_filling_grid(&call, status, grid, threads, function, shared_for, shared);
}

CUresult on_available_shared(size_t *shared, CUfunction function, int blocks, int threads)
{
    struct call call;
    const __typeof__(&on_available_shared) real = hook_enter(&call, CALLER);
    return simulate_available_shared(&call, real(shared, function, blocks, threads), shared,
                                     function, blocks);
}

CUresult on_largest_cluster(int *blocks, CUfunction function, const CUlaunchConfig *config)
{
    struct call call;
    const __typeof__(&on_largest_cluster) real = hook_enter(&call, CALLER);
    return simulate_clusters(&call, real(blocks, function, config), blocks, false);
}

CUresult on_active_clusters(int *clusters, CUfunction function, const CUlaunchConfig *config)
{
    struct call call;
    const __typeof__(&on_active_clusters) real = hook_enter(&call, CALLER);
    return simulate_clusters(&call, real(clusters, function, config), clusters, true);
}
