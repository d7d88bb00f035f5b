#include "shim/preload/calls/attributes.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/common/system/objects.h"
#include "shim/preload/calls/lock.h"
#include "shim/preload/calls/report.h"

static struct sight *find_sight(const struct world *world, const struct attribute_call *call)
{
    struct thread *thread = world ? thread_get() : NULL;
    if (!thread || call->attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return NULL;
    const int32_t device =
        call->device == DEVICE_UNSURE ? world_current_device(world, NULL) : call->device;
    if (device < 0 || device >= world->gpu_count)
        return NULL;
    return sight_get(world, thread, call->handle, device, call_site(&call->call));
}

static struct subject subject_of(const struct attribute_call *call, const struct sight *sight)
{
    return (struct subject){.api = call_api(&call->call),
                            .symbol = sight->meaning.kernel->symbol,
                            .object = sight->meaning.module->object};
}

struct opt_in {
    const struct sight *sight;
    int bytes;
};

static void judge(void *about, size_t index, struct judged judged, struct verdicts *verdicts)
{
    const struct opt_in *opt_in = about;
    launch_judge_opt_in(judged.device, &opt_in->sight->facts[index], opt_in->bytes, verdicts);
    /* What is unknown about the kernel is said at its launch. */
    if (!verdicts_status(verdicts))
        verdicts->count = 0;
}

bool attribute_before(struct attribute_call *call)
{
    const struct world *world = call_enter(&call->call) ? world_get() : NULL;
    const struct sight *sight =
        world && world_judged_count(world, false) > 1 ? find_sight(world, call) : NULL;
    if (!sight)
        return true;
    const struct subject subject = subject_of(call, sight);
    struct opt_in opt_in = {sight, call->value};
    const int32_t refusal =
        report_early(world, &subject, sight->device, sight->judged_count, judge, &opt_in);
    return !refusal || call_refuse(&call->call, refusal);
}

static void note_setter(const struct attribute_call *call, struct loaded_kernel *kernel)
{
    struct limit_setter *setter = malloc(sizeof *setter);
    if (!setter)
        return;
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    const uintptr_t caller = (uintptr_t)call_site(&call->call);
    struct loaded_object object = {.name = ""};
    object_at(caller, &object);
    const char *slash = strrchr(object.name, '/');
    setter->bytes = call->value;
    snprintf(setter->who, sizeof setter->who, "thread %ld (%s), calling %s from %s+0x%" PRIxPTR,
             syscall(SYS_gettid), name, call_api(&call->call), slash ? slash + 1 : "the program",
             caller - object.bias);
    live_lock();
    struct limit_setter *old = kernel->setter;
    kernel->setter = setter;
    live_unlock();
    free(old);
}

static void after_opt_in(const struct world *world, const struct attribute_call *call,
                         const struct sight *sight)
{
    struct loaded_kernel *kernel = sight->meaning.kernel;
    const int64_t last = atomic_exchange(&kernel->last_limit, call->value);

    struct kernel_facts before = sight->facts[JUDGED_RUNNING];
    before.dynamic_shared_limit = last;
    if (call->value < launch_shared_limit(&world->gpus[sight->device].real, &before))
        note_setter(call, kernel);
}

CUresult attribute_after(struct attribute_call *call, CUresult status)
{
    const struct world *world = call->call.watched ? world_get() : NULL;
    const struct sight *sight = find_sight(world, call);
    if (world)
        atomic_fetch_add(&attribute_epoch, 1);
    if (sight && status == CUDA_SUCCESS) {
        after_opt_in(world, call, sight);
    } else if (sight) {
        const struct subject subject = subject_of(call, sight);
        struct verdicts verdicts;
        verdicts.count = 0;
        const struct judged judged = world_judged(world, sight->device, JUDGED_RUNNING);
        judge(&(struct opt_in){sight, call->value}, JUDGED_RUNNING, judged, &verdicts);
        report_refusal(world, &subject, judged, &verdicts, (int32_t)status);
    }
    return call_leave(&call->call, status);
}

static bool needs_only_opt_in(const struct world *world, const struct sight *sight, int64_t bytes)
{
    const size_t enforced = world->simulating && sight->judged_count > 1 ? 2 : 1;
    struct verdicts verdicts;
    verdicts.count = 0;
    for (size_t i = 0; i < enforced && !verdicts.count; i++)
        judge(&(struct opt_in){sight, (int)bytes}, i, world_judged(world, sight->device, i),
              &verdicts);
    return !verdicts.count;
}

void attributes_repair(const struct world *world, struct sight *sight, const struct launch *launch)
{
    const int64_t limit = launch_shared_limit(&world->gpus[sight->device].real, sight->facts);
    const int64_t bytes = (int64_t)launch->shared;
    if (launch->shared > INT32_MAX || bytes <= limit || !needs_only_opt_in(world, sight, bytes))
        return;
    const struct driver *driver = &world->driver;
    const CUfunction_attribute attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    /* Set it the way the program would: a function's own value would mask its later calls. */
    const CUresult status =
        sight->meaning.kind == HANDLE_KERNEL
            ? driver->kernel_set_attribute(attribute, (int)bytes, (CUkernel)sight->handle,
                                           sight->device)
            : driver->function_set_attribute((CUfunction)sight->handle, attribute, (int)bytes);
    if (status != CUDA_SUCCESS)
        return;
    struct loaded_kernel *kernel = sight->meaning.kernel;
    kernel->last_limit = bytes;
    atomic_fetch_add(&attribute_epoch, 1);
    sight_refresh(world, sight);
    /* A program that keeps lowering the limit must not flood the log. */
    if (atomic_load(&kernel->repaired_to) >= bytes)
        return;
    kernel->repaired_to = bytes;
    char message[160];
    snprintf(message, sizeof message,
             "raised the kernel's dynamic shared memory limit from %" PRId64 " to %" PRId64
             " bytes [shared-memory-opt-in]",
             limit, bytes);
    journal_event(&(struct event){.action = "repair",
                                  .symbol = kernel->symbol,
                                  .object = kernel->module->object,
                                  .message = message});
}

void attributes_name_setter(struct loaded_kernel *kernel, const struct kernel_facts *facts,
                            struct verdicts *verdicts)
{
    for (size_t i = 0; i < verdicts->count; i++) {
        if (verdicts->items[i].rule != RULE_SHARED_MEMORY_OPT_IN)
            continue;
        live_lock();
        if (kernel->setter && kernel->setter->bytes == facts->dynamic_shared_limit)
            verdict_say(&verdicts->items[i], ", lowered by %s", kernel->setter->who);
        live_unlock();
    }
}
