/* Modules that a device cannot load: no-kernel-image, ptx-too-new, and what lies behind them. */
#pragma once

#include "shim/preload/base/call.h"
#include "shim/preload/calls/judging.h"
#include "shim/preload/registry/loaded_module.h"

/* Whether a driver gives this for a module that it cannot load. Only inside a watched call. */
bool unloadable_status(int32_t status);

/* The driver answered `status` for this module. `symbol` may be NULL. */
void unloadable_explain(const struct process_state *process, const struct call *call,
                        struct loaded_module *module, const char *symbol, int32_t status);

/* The same for a call that names no kernel, such as a copy to a variable: once for the module. */
void unloadable_explain_use(const struct process_state *process, const struct call *call,
                            struct loaded_module *module, int32_t status);

/* With --simulate-arch: reports and returns the code that the simulated device would, or 0. */
int32_t unloadable_simulate(const struct process_state *process, const struct call *call,
                            struct loaded_module *module, const char *symbol);

/*
 * A runtime remembers that a module failed, and refuses its kernels without asking the driver.
 * This reports such a refusal from the module that failed.
 */
void unloadable_explain_again(const struct process_state *process, const struct subject *subject,
                              int32_t status);

/* The JIT linker has an input from which it makes code for the real GPU, whatever is simulated. */
void unloadable_note_link(void);
