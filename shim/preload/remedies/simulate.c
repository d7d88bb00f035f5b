#include "shim/preload/remedies/simulate.h"

#include "policy/base/framework.h"
#include "shim/preload/cache/thread_state.h"
#include "shim/preload/registry/estimates.h"
#include "shim/preload/registry/memory_map.h"
#include "shim/preload/registry/object_names.h"

/* NULL if this answer is to be left as it is. */
static const struct gpu *gpu_to_simulate(const struct call *call, CUresult status, CUdevice device)
{
    if (!call->watched || status != CUDA_SUCCESS || !options_of_process()->simulate.count)
        return NULL;
    const struct process_state *process = process_get();
    if (!process || object_is_vendor(call_site(call)))
        return NULL;
    if (device == DEVICE_UNKNOWN)
        device = process_current_device(process, NULL);
    return device >= 0 && device < process->gpu_count ? &process->gpus[device] : NULL;
}

static int32_t number_of(const struct gpu *gpu)
{
    return (int32_t)(gpu - process_get()->gpus);
}

CUresult simulate_attribute(struct call *call, CUresult status, int *value,
                            CUdevice_attribute attribute, CUdevice device)
{
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        return simulate_capability(call, status, value, NULL, device);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        return simulate_capability(call, status, NULL, value, device);
    const struct gpu *gpu = gpu_to_simulate(call, status, device);
    const struct device_field *field = gpu ? device_field_for_attribute((int32_t)attribute) : NULL;
    if (field && known(device_get(&gpu->simulated, field)))
        *value = (int)device_get(&gpu->simulated, field);
    return call_leave(call, status);
}

bool simulate_shows_real_architecture(const struct call *call)
{
    return framework_of(object_name_at(call_site(call))) == FRAMEWORK_XLA;
}

CUresult simulate_capability(struct call *call, CUresult status, int *major, int *minor,
                             CUdevice device)
{
    const struct gpu *gpu = gpu_to_simulate(call, status, device);
    if (gpu && options_of_process()->simulate_arch && !simulate_shows_real_architecture(call)) {
        if (major)
            *major = gpu->simulated.arch / 10;
        if (minor)
            *minor = gpu->simulated.arch % 10;
    }
    return call_leave(call, status);
}

CUresult simulate_memory(struct call *call, CUresult status, size_t *free_bytes, size_t *total,
                         CUdevice device)
{
    const struct gpu *gpu = gpu_to_simulate(call, status, device);
    if (gpu && known(gpu->simulated.total_memory)) {
        const int64_t left = gpu->simulated.total_memory - (int64_t)memory_map_live(number_of(gpu));
        if (total)
            *total = (size_t)gpu->simulated.total_memory;
        if (free_bytes)
            *free_bytes = (size_t)min64((int64_t)*free_bytes, max64(left, 0));
    }
    return call_leave(call, status);
}

static const struct kernel_facts *simulated_facts(const struct call *call, const struct gpu *gpu,
                                                  const void *function)
{
    struct thread_state *thread = gpu ? thread_get() : NULL;
    const struct process_state *process = thread ? process_get() : NULL;
    struct kernel_state *state =
        process ? thread_kernel(process, thread, function, number_of(gpu), call_site(call)) : NULL;
    if (!state || state->judged_count <= JUDGED_SIMULATED)
        return NULL;
    thread_refresh_kernel(process, thread, state);
    if (state->code[JUDGED_SIMULATED].awaits_compiler)
        thread_take_estimates(process, thread, state);
    /* The answer must hold for later launches. That device's driver would compile here too. */
    if (state->code[JUDGED_SIMULATED].awaits_compiler) {
        estimates_wait(state->info.kernel->estimates);
        thread_take_estimates(process, thread, state);
    }
    return &state->code[JUDGED_SIMULATED].facts;
}

static int64_t simulated_blocks(const struct call *call, const struct gpu *gpu, CUfunction function,
                                int threads, size_t shared)
{
    const struct kernel_facts *facts = simulated_facts(call, gpu, function);
    const struct launch launch = {.block = {(uint32_t)threads, 1, 1}, .shared = shared};
    return facts ? launch_blocks_per_sm(&gpu->simulated, facts, &launch) : UNKNOWN;
}

static void lower(int *value, int64_t limit)
{
    if (limit >= 0 && limit < *value)
        *value = (int)limit;
}

static void lower_threads(const struct call *call, const struct gpu *gpu, const void *handle,
                          int *threads)
{
    const struct kernel_facts *facts = simulated_facts(call, gpu, handle);
    if (facts)
        lower(threads, launch_thread_limit(&gpu->simulated, facts));
}

CUresult simulate_kernel_attribute(struct call *call, CUresult status, int *value,
                                   CUfunction_attribute attribute, const void *handle,
                                   CUdevice device)
{
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        lower_threads(call, gpu_to_simulate(call, status, device), handle, value);
    return call_leave(call, status);
}

CUresult simulate_blocks_per_sm(struct call *call, CUresult status, int *blocks,
                                CUfunction function, int threads, size_t shared)
{
    const struct gpu *gpu = gpu_to_simulate(call, status, DEVICE_UNKNOWN);
    if (gpu)
        lower(blocks, simulated_blocks(call, gpu, function, threads, shared));
    return call_leave(call, status);
}

CUresult simulate_filling_grid(struct call *call, CUresult status, int *grid, int *threads,
                               CUfunction function, CUoccupancyB2DSize shared_for, size_t shared)
{
    const struct gpu *gpu = gpu_to_simulate(call, status, DEVICE_UNKNOWN);
    if (gpu && grid && threads) {
        lower_threads(call, gpu, function, threads);
        const size_t bytes = shared_for ? shared_for(*threads) : shared;
        lower(grid,
              simulated_blocks(call, gpu, function, *threads, bytes) * gpu->simulated.sm_count);
    }
    return call_leave(call, status);
}

CUresult simulate_available_shared(struct call *call, CUresult status, size_t *shared,
                                   CUfunction function, int blocks)
{
    const struct gpu *gpu = gpu_to_simulate(call, status, DEVICE_UNKNOWN);
    const struct kernel_facts *facts = simulated_facts(call, gpu, function);
    if (facts && blocks > 0) {
        const struct device *simulated = &gpu->simulated;
        const int64_t share = simulated->shared_per_sm / blocks;
        const int64_t room =
            min64(share - share % max64(simulated->shared_unit, 1) - simulated->shared_reserved,
                  simulated->shared_opt_in) -
            max64(facts->static_shared, 0);
        *shared = (size_t)min64((int64_t)*shared, max64(room, 0));
    }
    return call_leave(call, status);
}

CUresult simulate_clusters(struct call *call, CUresult status, int *count, bool scales_with_sms)
{
    const struct gpu *gpu = gpu_to_simulate(call, status, DEVICE_UNKNOWN);
    if (gpu && gpu->simulated.cluster_launch == 0)
        *count = 0;
    else if (gpu && scales_with_sms && gpu->real.sm_count > 0)
        lower(count, *count * gpu->simulated.sm_count / gpu->real.sm_count);
    else if (gpu)
        lower(count, gpu->simulated.opt_in_cluster);
    return call_leave(call, status);
}
