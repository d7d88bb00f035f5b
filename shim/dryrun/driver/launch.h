/* Launches: judged by the rules that the shim uses, and never run. */
#pragma once

#include "shim/dryrun/driver/library.h"
#include "shim/dryrun/driver/stream.h"

struct launch launch_of_config(const CUlaunchConfig *config);

/* The verdict on a launch, whose arguments come in one of the two forms of cuLaunchKernel. */
CUresult launch_check(struct function *function, const struct launch *launch, void **arguments,
                      void **extra);

/* What an accepted launch does to memory, short of computing anything. */
void launch_run(const struct function *function, void *const *arguments, void *const *extra);

/* The verdict on a kernel node, and the function that it names. */
CUresult launch_check_node(const CUDA_KERNEL_NODE_PARAMS_v3 *node,
                           const struct launch_attributes *attributes, struct function **function);

/* The same with the limits that a graph puts off, such as registers. */
CUresult launch_check_runnable(const CUDA_KERNEL_NODE_PARAMS_v3 *node,
                               const struct launch_attributes *attributes);
