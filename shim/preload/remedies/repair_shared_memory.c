/* The repair for shared-memory-opt-in: makes the opt-in that the program left out. */
#include <inttypes.h>
#include <stdio.h>

#include "shim/preload/remedies/repair.h"

static bool simulated_device_refuses(const struct repair *repair, int64_t bytes)
{
    const struct kernel_state *kernel = repair->kernel;
    if (!repair->process->simulating || kernel->judged_count <= JUDGED_SIMULATED)
        return false;
    struct verdicts *verdicts = verdicts_new();
    if (!verdicts)
        return true;
    launch_judge_opt_in(&repair->process->gpus[kernel->device].simulated,
                        &kernel->code[JUDGED_SIMULATED].facts, bytes, verdicts);
    const bool refuses = verdicts_status(verdicts) != 0;
    free(verdicts);
    return refuses;
}

bool repair_shared_memory_opt_in(struct repair *repair)
{
    const struct kernel_state *kernel = repair->kernel;
    const struct driver *driver = &repair->process->driver;
    const uint64_t shared = repair->request->launch.shared;
    if (shared > INT32_MAX || simulated_device_refuses(repair, (int64_t)shared))
        return false;
    const int bytes = (int)shared;
    const CUfunction_attribute attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    /* Set it the way the program would: a function's own value would hide its later calls. */
    const CUresult status =
        kernel->info.kind == HANDLE_KERNEL
            ? driver->kernel_set_attribute(attribute, bytes, (CUkernel)kernel->handle,
                                           kernel->device)
            : driver->function_set_attribute((CUfunction)kernel->handle, attribute, bytes);
    if (status != CUDA_SUCCESS)
        return false;
    kernel->info.kernel->last_limit = bytes;
    kernel->info.kernel->attribute_changes++;
    snprintf(repair->message, sizeof repair->message,
             "raised the kernel's dynamic shared memory limit from %" PRId64 " to %d bytes",
             launch_shared_limit(&repair->process->gpus[kernel->device].real,
                                 &kernel->code[JUDGED_RUNNING].facts),
             bytes);
    return true;
}
