/*
 * Under --simulate-arch, Triton builds a cubin for the simulated device, which the real one cannot
 * load. The cubin holds its own PTX, and a newer device can compile that.
 */
#pragma once

#include "shim/preload/registry/loaded_module.h"
#include "shim/preload/registry/process_state.h"

/* True if it gave the module a replacement. */
bool embedded_ptx_prepare(const struct process_state *process, struct loaded_module *module);
