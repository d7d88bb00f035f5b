/* Copies as the runtime describes them, and as the driver does. */
#pragma once

#include "shim/dryrun/runtime/state.h"

struct cudaMemcpy3DParms copy_of_bytes(void *to, const void *from, size_t size,
                                       enum cudaMemcpyKind kind);

/* Each also enters the runtime. */
cudaError_t copy_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                           enum cudaMemcpyKind kind, struct cudaMemcpy3DParms *copy);
cudaError_t copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                             enum cudaMemcpyKind kind, struct cudaMemcpy3DParms *copy);
cudaError_t copy_for_driver(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *converted);

struct cudaMemcpy3DParms copy_from_driver(const CUDA_MEMCPY3D *copy);
