/*
 * --repair: makes a launch work that the running device would refuse. A repair is a row in
 * policy/rules/repairs.def, and a function in a file of this folder.
 */
#pragma once

#include <cuda.h>

#include "shim/preload/cache/kernel_state.h"

/* One launch, as the driver is asked for it. */
struct launch_request {
    const void *handle;
    struct launch launch;
    CUstream stream;
    void **parameters;
    void **extra;
    const CUlaunchConfig *config; /* from cuLaunchKernelEx, for its attributes; else NULL */
};

/*
 * Launches to make, in order, in place of the program's own. With none, the program is told that
 * its launch succeeded. Each may have another grid, block, shared memory size, stream and
 * arguments. It may also name a rewritten form of the kernel, but is judged and logged as the
 * original one.
 */
struct changed_launches {
    struct launch_request *items; /* from malloc(); freed once the launches are made */
    size_t count;
};

enum repair_kind {
    KEEPS_LAUNCH,   /* it changes the driver's state, and the program's own launch follows */
    REPLACES_LAUNCH /* it fills in `changed`. Graph nodes are not given to such a repair */
};

struct repair {
    const struct process_state *process;
    const struct kernel_state *kernel;
    const struct launch_request *request;
    const struct verdict *verdict; /* of the row's rule, on the running device */

    struct changed_launches changed; /* starts empty */
    char message[160];               /* what was done, for the log: "raised the limit to 5" */
};

/* Returns false, having changed nothing, if it cannot repair this launch. */
typedef bool repair_function(struct repair *repair);

#define REPAIR(constant, function, kind) repair_function function;
#include "policy/rules/repairs.def"
#undef REPAIR
