#include "shim/preload/calls/world.h"

#include <stdlib.h>

#include "shim/preload/calls/census.h"
#include "shim/preload/calls/lock.h"
#include "shim/preload/calls/static_runtime.h"
#include "shim/preload/calls/thread.h"

static _Atomic(struct world *) the_world;
static _Atomic uint32_t announced; /* one more than the fork count of who wrote the start record */

static bool wants_advice(const struct options *options)
{
    for (enum rule_id rule = 0; rule < RULE_COUNT; rule++) {
        if (rules[rule].group == GROUP_ADVICE && options->severity[rule] != SEVERITY_NOTE)
            return true;
    }
    return options->advice;
}

static struct world *world_build(void)
{
    struct driver driver;
    int count = 0;
    if (!driver_open(&driver, false) || driver.device_count(&count) != CUDA_SUCCESS || count <= 0)
        return NULL;
    const size_t each = sizeof(struct gpu) + sizeof(_Atomic(CUcontext));
    struct world *world = calloc(1, sizeof *world + (size_t)count * each);
    if (!world) {
        world_out_of_memory();
        return NULL;
    }
    world->options = options_of_process();
    world->driver = driver;
    world->simulating = world->options->simulate.count > 0;
    world->advising = wants_advice(world->options);
    world->gpu_count = count;
    world->primaries = (void *)&world->gpus[count];
    for (int32_t i = 0; i < count; i++) {
        struct gpu *gpu = &world->gpus[i];
        if (!driver_describe(&driver, i, &gpu->real)) {
            journal_trouble("the driver would not describe device %d, so calls go unchecked", i);
            free(world);
            return NULL;
        }
        if (world->simulating)
            device_pose(&gpu->real, world->options->simulate.items, &gpu->posed);
    }
    return world;
}

static bool is_first_to_announce(void)
{
    const uint32_t process = live_forks() + 1;
    return atomic_load(&announced) != process && atomic_exchange(&announced, process) != process;
}

static void announce(const struct driver *driver, const struct device *devices, size_t count)
{
    live_lock(); /* from here on, forks are noticed */
    live_unlock();
    const int64_t version = driver ? driver_version(driver) : UNKNOWN;
    const struct start_record start = {.devices = devices,
                                       .device_count = count,
                                       .driver = known(version) ? version : NO_NUMBER,
                                       .cupti = static_runtime_watched()};
    journal_start(&start, census_take);
}

static void announce_gpus(const struct world *world)
{
    struct device *devices = malloc((size_t)world->gpu_count * sizeof *devices);
    for (int32_t i = 0; devices && i < world->gpu_count; i++)
        devices[i] = world->gpus[i].real;
    announce(&world->driver, devices, devices ? (size_t)world->gpu_count : 0);
    free(devices);
}

const struct world *world_get(void)
{
    struct world *world = atomic_load(&the_world);
    if (!world) {
        /* Racing threads each build one: waiting for another could mean waiting for the loader. */
        struct world *built = world_build();
        if (!built)
            return NULL;
        if (atomic_compare_exchange_strong(&the_world, &world, built))
            world = built;
        else
            free(built);
    }
    if (is_first_to_announce())
        announce_gpus(world);
    return world;
}

void world_announce_failure(const struct driver *driver)
{
    const struct device_list *stood_in = &options_of_process()->dry_run;
    if (is_first_to_announce())
        announce(driver, stood_in->items, stood_in->count);
}

bool world_was_announced(void)
{
    return atomic_load(&announced) != 0;
}

/* Asking a stream for its device while it is capturing would spoil the capture. */
static bool ask_stream(const struct driver *driver, CUstream stream, CUdevice *device)
{
    CUstreamCaptureStatus capture;
    return stream && driver->stream_capturing(stream, &capture) == CUDA_SUCCESS &&
           capture == CU_STREAM_CAPTURE_STATUS_NONE &&
           driver->stream_device(stream, device) == CUDA_SUCCESS;
}

int32_t world_current_device(const struct world *world, CUstream stream)
{
    CUdevice device = 0;
    if (world->gpu_count == 1)
        return 0;
    if (world->driver.context_device(&device) != CUDA_SUCCESS &&
        !ask_stream(&world->driver, stream, &device))
        return DEVICE_UNSURE;
    return device >= 0 && device < world->gpu_count ? device : DEVICE_UNSURE;
}

CUcontext world_current_context(const struct world *world)
{
    CUcontext context = NULL;
    return world->driver.context_current(&context) == CUDA_SUCCESS ? context : NULL;
}

size_t world_judged_count(const struct world *world, bool vendor)
{
    return vendor ? 1 : 1 + (size_t)world->simulating + world->options->targets.count;
}

struct judged world_judged(const struct world *world, int32_t gpu, size_t index)
{
    if (index == JUDGED_RUNNING)
        return (struct judged){&world->gpus[gpu].real, gpu, ROLE_RUNNING};
    if (world->simulating && index == JUDGED_SIMULATED)
        return (struct judged){&world->gpus[gpu].posed, gpu, ROLE_SIMULATED};
    const struct device *target = &world->options->targets.items[index - 1 - world->simulating];
    return (struct judged){target, NO_NUMBER, ROLE_TARGET};
}

void world_out_of_memory(void)
{
    journal_trouble("cuvet ran out of memory, so some calls went unchecked");
}
