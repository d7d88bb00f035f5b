/*
 * Which bytes of device memory hold what a GPU's would.
 *
 * An allocation is exposed once a kernel could know its address: as an argument, inside data that
 * was uploaded, or as a variable. From then on any kernel may write anywhere in it, so its bytes
 * are computed only if a copy or a fill wrote them after the last kernel. This errs on the side of
 * calling a true value uncomputed.
 */
#pragma once

#include "shim/dryrun/driver/library.h"

/* A kernel can reach the allocation that holds this address, if there is one. */
void contents_expose(CUdeviceptr address);

/* The same for a kernel's arguments, in either form of cuLaunchKernel. */
void contents_expose_arguments(const struct function *function, void *const *arguments,
                               void *const *extra);

/* Another process can reach it, so none of its bytes is known from now on. */
void contents_share(CUdeviceptr address);

/* A kernel would have run. */
void contents_kernel_ran(void);

/* A fill has written this range. */
void contents_filled(CUdeviceptr start, size_t size);

/*
 * Copies between any two kinds of memory. False if the source was not computed; the host then gets
 * zeros, unless the source still holds an array that it uploaded.
 */
bool contents_copy(CUdeviceptr to, CUdeviceptr from, size_t size);

/* Whether, since the last such call, uncomputed values may have reached managed or mapped memory.
 */
bool contents_take_direct_write(void);

/* The bytes that the host has copied to the devices so far. */
uint64_t contents_uploaded(void);
