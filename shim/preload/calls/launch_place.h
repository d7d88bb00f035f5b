/* What a launch depends on beyond its kernel and its device. */
#pragma once

#include "shim/preload/remedies/repair.h"

/* Asks the driver for what could explain why it refused the launch with this status. */
struct launch_place launch_place_of_refusal(const struct process_state *process,
                                            const struct kernel_state *kernel,
                                            const struct launch_request *request, int32_t status);

/* Before the launch, for judged_device_at(index). */
struct launch_place launch_place_before(const struct process_state *process,
                                        const struct kernel_state *kernel, CUstream stream,
                                        size_t index);
