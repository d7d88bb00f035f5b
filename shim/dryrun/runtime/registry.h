/*
 * The kernels and variables that nvcc's generated code registers, by their host addresses. A fat
 * binary goes to the driver when something in it is first used.
 */
#pragma once

#include "shim/dryrun/runtime/state.h"

/* Each takes a kernel's host function, or a cudaKernel_t, and needs runtime_enter() first. */
cudaError_t registry_kernel(const void *host, CUkernel *kernel);
cudaError_t registry_function(const void *host, CUfunction *function);

/* The host function of a kernel, or the kernel itself if it was not registered. */
const void *registry_host_of(CUkernel kernel);

/* A range of a variable, in the current context. */
cudaError_t registry_variable(const void *host, size_t offset, size_t size, void **address);
