#include "shim/preload/calls/sight.h"

#include "policy/device/image_choice.h"

_Atomic uint64_t attribute_epoch;

/* A function's own attributes override those of its CUkernel, so the function is asked. */
struct asker {
    const struct driver *driver;
    CUfunction function;
    CUkernel kernel;
    int32_t device;
};

static struct asker asker_for(const struct world *world, const struct sight *sight)
{
    struct asker asker = {.driver = &world->driver, .device = sight->device};
    if (sight->meaning.kind == HANDLE_FUNCTION)
        asker.function = (CUfunction)sight->handle;
    else if (world->driver.kernel_function(&asker.function, (CUkernel)sight->handle))
        asker.kernel = (CUkernel)sight->handle;
    return asker;
}

static int64_t ask(const struct asker *asker, CUfunction_attribute attribute)
{
    int value = 0;
    const CUresult status =
        asker->kernel
            ? asker->driver->kernel_attribute(&value, attribute, asker->kernel, asker->device)
            : asker->driver->function_attribute(&value, attribute, asker->function);
    return status == CUDA_SUCCESS ? value : UNKNOWN;
}

static uint32_t ask_count(const struct asker *asker, CUfunction_attribute attribute)
{
    return (uint32_t)max64(ask(asker, attribute), 0);
}

void sight_refresh(const struct world *world, struct sight *sight)
{
    const struct device *device = &world->gpus[sight->device].real;
    const struct asker asker = asker_for(world, sight);
    struct kernel_facts *real = &sight->facts[JUDGED_RUNNING];
    sight->epoch = atomic_load(&attribute_epoch);
    const int64_t limit = ask(&asker, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    /* The default differs from image to image; a limit that the program set does not. */
    const bool is_default = limit + max64(real->static_shared, 0) == device->shared_per_block;
    bool large = false;
    struct extent cluster = {0};
    if (device->cluster_launch > 0) {
        large = ask_count(&asker, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
        cluster.x = ask_count(&asker, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
        cluster.y = ask_count(&asker, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
        cluster.z = ask_count(&asker, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
    }
    if (extent_volume(cluster) > 0)
        real->required_cluster = cluster;
    for (size_t i = 0; i < sight->judged_count; i++) {
        sight->facts[i].dynamic_shared_limit = is_default ? UNKNOWN : limit;
        sight->facts[i].large_clusters_allowed = large;
    }
}

const struct code_entry *sight_entry(const struct loaded_module *module,
                                     const struct device *device, enum device_role role)
{
    const struct image_choice choice = image_choose(&module->code, device);
    const bool loads = choice.outcome == CHOICE_CUBIN || choice.outcome == CHOICE_PTX;
    if (role != ROLE_TARGET && module->lowered.kernel_count && (module->lowered_for_all || !loads))
        return fallback_source(&module->code, device->arch);
    return loads ? choice.entry : NULL;
}

static struct kernel_facts running_facts(const struct world *world, struct sight *sight)
{
    struct loaded_module *module = sight->meaning.module;
    const struct device *device = &world->gpus[sight->device].real;
    const struct code_entry *entry = sight_entry(module, device, ROLE_RUNNING);
    if (!module->vendor)
        sight->code = loaded_module_find(module, entry, sight->meaning.kernel->symbol);
    struct kernel_facts facts = sight->code ? sight->code->facts : kernel_facts_unknown();
    const struct asker asker = asker_for(world, sight);
    facts.registers = ask(&asker, CU_FUNC_ATTRIBUTE_NUM_REGS);
    facts.static_shared = ask(&asker, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    facts.local_bytes = ask(&asker, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    facts.constant_bytes = ask(&asker, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
    if (sight->code)
        return facts;
    /* The driver gives one number for the bounds and the registers together. */
    const int64_t threads = ask(&asker, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (known(threads) && threads < launch_thread_limit(device, &facts))
        facts.max_threads = threads;
    facts.needs_cluster =
        device->cluster_launch > 0 && ask_count(&asker, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
    return facts;
}

static struct kernel_facts other_facts(const struct sight *sight, struct judged judged)
{
    struct loaded_module *module = sight->meaning.module;
    const struct kernel_facts *real = &sight->facts[JUDGED_RUNNING];
    const struct code_kernel *code = loaded_module_find(
        module, sight_entry(module, judged.device, judged.role), sight->meaning.kernel->symbol);
    /* Where the simulated device has no machine code of its own, what really runs is judged. */
    if (judged.role == ROLE_SIMULATED && (!code || !known(code->facts.registers)))
        return *real;
    if (code)
        return code->facts;
    struct kernel_facts facts = kernel_facts_unknown();
    facts.parameter_bytes = real->parameter_bytes;
    return facts;
}

struct sight *sight_get(const struct world *world, struct thread *thread, const void *handle,
                        int32_t device, const void *caller)
{
    struct sight *sight = slots_find(&thread->slots, handle, device)->sight;
    struct meaning meaning;
    if (sight || !handles_find_kernel(world, handle, caller, &meaning))
        return sight;
    const size_t count = world_judged_count(world, meaning.module->vendor);
    sight = calloc(1, sizeof *sight + count * sizeof sight->facts[0]);
    if (!sight || !slots_add(&thread->slots, handle, device, sight)) {
        free(sight);
        loaded_module_release(meaning.module);
        world_out_of_memory();
        return NULL;
    }
    sight->device = device;
    sight->handle = handle;
    sight->meaning = meaning;
    sight->judged_count = count;
    sight->facts[JUDGED_RUNNING] = running_facts(world, sight);
    for (size_t i = 1; i < count; i++)
        sight->facts[i] = other_facts(sight, world_judged(world, device, i));
    sight_refresh(world, sight);
    return sight;
}

void sight_close(struct sight *sight)
{
    loaded_module_release(sight->meaning.module);
    memo_close(&sight->memo);
    free(sight);
}
