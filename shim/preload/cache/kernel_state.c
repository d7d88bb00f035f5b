#include "shim/preload/cache/kernel_state.h"

#include "policy/base/framework.h"
#include "policy/device/image_choice.h"
#include "shim/preload/log/log.h"
#include "shim/preload/registry/memory_map.h"

enum {
    EMPTY_KERNEL_REGISTERS = 8 /* a kernel that only returns takes no more */
};

/* Where to ask for a kernel's attributes. A function's own override those of its CUkernel. */
struct attribute_query {
    const struct driver *driver;
    const struct device *device;
    int32_t ordinal;
    CUfunction function;
    CUkernel kernel; /* only if there is no function */
};

CUresult kernel_state_function(const struct driver *driver, const struct kernel_state *state,
                               CUfunction *function)
{
    if (state->info.kind != HANDLE_FUNCTION)
        return driver->kernel_function(function, (CUkernel)state->handle);
    *function = (CUfunction)state->handle;
    return CUDA_SUCCESS;
}

static struct attribute_query query_for(const struct process_state *process,
                                        const struct kernel_state *state)
{
    struct attribute_query query = {.driver = &process->driver,
                                    .device = &process->gpus[state->device].real,
                                    .ordinal = state->device};
    if (kernel_state_function(query.driver, state, &query.function) != CUDA_SUCCESS)
        query.kernel = (CUkernel)state->handle;
    return query;
}

static int64_t ask(const struct attribute_query *query, CUfunction_attribute attribute)
{
    int value = 0;
    const CUresult status =
        query->kernel
            ? query->driver->kernel_attribute(&value, attribute, query->kernel, query->ordinal)
            : query->driver->function_attribute(&value, attribute, query->function);
    return status == CUDA_SUCCESS ? value : UNKNOWN;
}

static uint32_t ask_count(const struct attribute_query *query, CUfunction_attribute attribute)
{
    return (uint32_t)max64(ask(query, attribute), 0);
}

void kernel_state_read_attributes(const struct process_state *process, struct kernel_state *state)
{
    const struct attribute_query query = query_for(process, state);
    struct kernel_facts *real = &state->code[JUDGED_RUNNING].facts;
    const int64_t limit = ask(&query, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    /* The default differs from image to image; a limit that the program set does not. */
    const bool is_default = limit + max64(real->static_shared, 0) == query.device->shared_per_block;
    bool large = false;
    struct extent cluster = {0};
    if (query.device->cluster_launch > 0) {
        large = ask_count(&query, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
        cluster.x = ask_count(&query, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
        cluster.y = ask_count(&query, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
        cluster.z = ask_count(&query, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
    }
    if (extent_volume(cluster) > 0)
        real->required_cluster = cluster;
    for (size_t i = 0; i < state->judged_count; i++) {
        state->code[i].facts.dynamic_shared_limit = is_default ? UNKNOWN : limit;
        state->code[i].facts.large_clusters_allowed = large;
    }
}

static void measure_running(void *context, const struct code_kernel *kernel,
                            struct kernel_facts *facts)
{
    const struct attribute_query *query = context;
    facts->registers = ask(query, CU_FUNC_ATTRIBUTE_NUM_REGS);
    facts->static_shared = ask(query, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    facts->local_bytes = ask(query, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    facts->constant_bytes = ask(query, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
    facts->is_estimate = options_of_process()->dry_run.count && kernel &&
                         !known(kernel->facts.registers) && known(facts->registers);
    if (kernel)
        return;
    /* The driver gives one number for the bounds and the registers together. */
    const int64_t threads = ask(query, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (known(threads) && threads < launch_thread_limit(query->device, facts))
        facts->max_threads = threads;
    facts->needs_cluster = query->device->cluster_launch > 0 &&
                           ask_count(query, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
}

/* Where the simulated device has no machine code of its own, what really runs is judged. */
static void measure_simulated(void *running, const struct code_kernel *kernel,
                              struct kernel_facts *facts)
{
    if (!kernel || !known(facts->registers))
        *facts = *(const struct kernel_facts *)running;
}

/* The parameters are the same in every build of a kernel, and a barrier stays one. */
static void measure_target(void *running, const struct code_kernel *kernel,
                           struct kernel_facts *facts)
{
    const struct kernel_facts *real = running;
    if (!kernel)
        facts->parameter_bytes = real->parameter_bytes;
    if (!kernel || !kernel->behaviour.known)
        facts->control.waits_for_grid = real->control.waits_for_grid;
}

static const struct code_image *no_image(void *context, const struct code_entry *entry)
{
    (void)context, (void)entry;
    return NULL;
}

struct kernel_case kernel_state_case(const struct process_state *process,
                                     const struct kernel_state *state, size_t index)
{
    const struct judged_device judged = judged_device_at(process, state->device, index);
    struct kernel_case about =
        loaded_module_case(state->info.module, judged.device, state->info.kernel->symbol,
                           judged.role == ROLE_TARGET ? KERNEL_RUN_ELSEWHERE : KERNEL_LOADED);
    if (state->code[JUDGED_RUNNING].kernel)
        about.seen_in = state->code[JUDGED_RUNNING].entry;
    if (state->skips_code)
        about.source.image = no_image;
    return about;
}

static bool uses_other_gpu(const struct process_state *process, int32_t device)
{
    for (int32_t i = 0; i < process->gpu_count; i++) {
        if (i != device && memory_map_live(i))
            return true;
    }
    return false;
}

/*
 * Unpacking PyTorch's operators is most of what cuvet would add to its start. On the card that they
 * were built for, the driver gives their numbers, and their code breaks no rule without crashing:
 * test_operators.py checks each one. Other devices, advice and a peer's pointers do need the code.
 */
static bool can_skip_code(const struct process_state *process, const struct kernel_state *state,
                          const struct attribute_query *query)
{
    const struct loaded_module *module = state->info.module;
    return state->judged_count == 1 && !process->driver.dry_run_device && !process->advising &&
           framework_is_operator(module->object, state->info.kernel->symbol) &&
           image_choose(&module->code, query->device).outcome == CHOICE_CUBIN &&
           ask(query, CU_FUNC_ATTRIBUTE_NUM_REGS) > EMPTY_KERNEL_REGISTERS &&
           !uses_other_gpu(process, state->device);
}

static void find_code(const struct process_state *process, struct kernel_state *state)
{
    struct attribute_query query = query_for(process, state);
    /* A graph node that was given a CUkernel names this function when it is asked. */
    if (state->info.kind == HANDLE_KERNEL && query.function)
        handles_add(query.function,
                    (struct handle_info){HANDLE_FUNCTION, state->info.module, state->info.kernel},
                    process_current_context(process));
    state->skips_code = can_skip_code(process, state, &query);
    for (size_t i = 0; i < state->judged_count; i++) {
        struct kernel_case about = kernel_state_case(process, state, i);
        if (i == JUDGED_RUNNING) {
            about.source.measure = measure_running;
            about.source.measure_context = &query;
        } else {
            about.source.measure =
                about.evidence == KERNEL_LOADED ? measure_simulated : measure_target;
            about.source.measure_context = &state->code[JUDGED_RUNNING].facts;
        }
        state->code[i] = kernel_find(&about);
    }
}

struct kernel_state *kernel_state_open(const struct process_state *process, const void *handle,
                                       int32_t device, const void *caller)
{
    struct handle_info info;
    if (!handles_find_kernel(process, handle, caller, &info))
        return NULL;
    const size_t count = judged_device_count(process, info.module->vendor);
    struct kernel_state *state = calloc(1, sizeof *state + count * sizeof state->code[0]);
    if (!state) {
        loaded_module_release(info.module);
        log_out_of_memory();
        return NULL;
    }
    state->handle = handle;
    state->device = device;
    state->info = info;
    state->judged_count = count;
    state->attribute_changes = atomic_load(&info.kernel->attribute_changes);
    find_code(process, state);
    kernel_state_read_attributes(process, state);
    return state;
}

struct kernel_state *kernel_state_copy(const struct kernel_state *state)
{
    const size_t size = sizeof *state + state->judged_count * sizeof state->code[0];
    struct kernel_state *copy = malloc(size);
    if (!copy)
        return NULL;
    memcpy(copy, state, size);
    copy->last = (struct last_launch){0};
    loaded_module_hold(copy->info.module);
    return copy;
}

void kernel_state_close(struct kernel_state *state)
{
    loaded_module_release(state->info.module);
    last_launch_close(&state->last);
    free(state);
}
