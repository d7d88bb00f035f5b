/* The rules on a kernel's code, which hold for any launch of it: the Code and Atomics rules. */
#pragma once

#include "shim/preload/cache/kernel_state.h"

/* Logs their findings, and sets the kernel's `refusal` and `checks_pointers`. */
void first_launch_check(const struct process_state *process, struct kernel_state *kernel,
                        const char *api);
