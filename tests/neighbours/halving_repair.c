/*
 * Linked into a variant of the preload, in place of the real repairs. It drops a launch with no
 * blocks, and makes two launches of half the size for a block that is too large.
 */
#include <stdlib.h>

#include "shim/preload/remedies/run_repairs.h"

__typeof__(run_repairs) __wrap_run_repairs;

bool __wrap_run_repairs(const struct process_state *process, const struct kernel_state *kernel,
                        const struct launch_request *request, struct changed_launches *changed)
{
    (void)process, (void)kernel;
    if (request->launch.grid.x == 0)
        return true;
    if (request->launch.block.x <= 1024 || !(changed->items = calloc(2, sizeof *request)))
        return false;
    for (; changed->count < 2; changed->count++) {
        changed->items[changed->count] = *request;
        changed->items[changed->count].launch.block.x /= 2;
    }
    return true;
}
