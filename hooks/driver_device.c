/* Start-up, and the questions that --simulate answers. */
#include "hooks/hook.h"
#include "shim/preload/calls/simulate.h"
#include "shim/preload/calls/startup.h"
#include "shim/preload/calls/thread.h"

CUresult on_init(unsigned int flags)
{
    WATCHING_HOOK(on_init);
    const CUresult status = real(flags);
    if (status == CUDA_SUCCESS)
        hook_bind_exports();
    return startup_after_init(&call, status);
}

CUresult on_driver_version(int *version)
{
    WATCHING_HOOK(on_driver_version);
    return startup_after_version(&call, real(version), version);
}

CUresult on_device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    WATCHING_HOOK(on_device_attribute);
    return simulate_attribute(&call, real(value, attribute, device), value, attribute, device);
}

CUresult on_device_capability(int *major, int *minor, CUdevice device)
{
    WATCHING_HOOK(on_device_capability);
    return simulate_capability(&call, real(major, minor, device), major, minor, device);
}

CUresult on_device_memory(size_t *total, CUdevice device)
{
    WATCHING_HOOK(on_device_memory);
    return simulate_memory(&call, real(total, device), NULL, total, device);
}

CUresult on_memory_info(size_t *free_bytes, size_t *total)
{
    WATCHING_HOOK(on_memory_info);
    return simulate_memory(&call, real(free_bytes, total), free_bytes, total, DEVICE_UNSURE);
}

CUresult on_function_query(int *value, CUfunction_attribute attribute, CUfunction function)
{
    WATCHING_HOOK(on_function_query);
    return simulate_kernel_attribute(&call, real(value, attribute, function), value, attribute,
                                     function, DEVICE_UNSURE);
}

CUresult on_kernel_query(int *value, CUfunction_attribute attribute, CUkernel kernel,
                         CUdevice device)
{
    WATCHING_HOOK(on_kernel_query);
    return simulate_kernel_attribute(&call, real(value, attribute, kernel, device), value,
                                     attribute, kernel, device);
}

CUresult on_active_blocks(int *blocks, CUfunction function, int threads, size_t shared)
{
    WATCHING_HOOK(on_active_blocks);
    const CUresult status = real(blocks, function, threads, shared);
    return simulate_blocks_per_sm(&call, status, blocks, function, threads, shared);
}

CUresult on_active_blocks_flags(int *blocks, CUfunction function, int threads, size_t shared,
                                unsigned int flags)
{
    WATCHING_HOOK(on_active_blocks_flags);
    const CUresult status = real(blocks, function, threads, shared, flags);
    return simulate_blocks_per_sm(&call, status, blocks, function, threads, shared);
}

CUresult on_best_block(int *grid, int *threads, CUfunction function, CUoccupancyB2DSize shared_for,
                       size_t shared, int most)
{
    WATCHING_HOOK(on_best_block);
    const CUresult status = real(grid, threads, function, shared_for, shared, most);
    return simulate_filling_grid(&call, status, grid, threads, function, shared_for, shared);
}

CUresult on_best_block_flags(int *grid, int *threads, CUfunction function,
                             CUoccupancyB2DSize shared_for, size_t shared, int most,
                             unsigned int flags)
{
    WATCHING_HOOK(on_best_block_flags);
    const CUresult status = real(grid, threads, function, shared_for, shared, most, flags);
    return simulate_filling_grid(&call, status, grid, threads, function, shared_for, shared);
}

CUresult on_shared_room(size_t *shared, CUfunction function, int blocks, int threads)
{
    WATCHING_HOOK(on_shared_room);
    return simulate_shared_room(&call, real(shared, function, blocks, threads), shared, function,
                                blocks);
}

CUresult on_largest_cluster(int *blocks, CUfunction function, const CUlaunchConfig *config)
{
    WATCHING_HOOK(on_largest_cluster);
    return simulate_clusters(&call, real(blocks, function, config), blocks, false);
}

CUresult on_active_clusters(int *clusters, CUfunction function, const CUlaunchConfig *config)
{
    WATCHING_HOOK(on_active_clusters);
    return simulate_clusters(&call, real(clusters, function, config), clusters, true);
}
