/*
 * The exports of runtime RUNTIME_MAJOR, visible. Both runtimes are built from CUDA 13's header.
 * Where 13 changed a signature, 12 has the new one under a _v2 or _v3 name: CURRENT() gives it.
 */
#pragma once

#if RUNTIME_MAJOR == 12
#define CURRENT(name, suffix) name##suffix
#define cudaGetDeviceProperties cudaGetDeviceProperties_v2
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaGraphNodeGetDependencies cudaGraphNodeGetDependencies_v2
#define cudaGraphNodeGetDependentNodes cudaGraphNodeGetDependentNodes_v2
#define cudaGraphRemoveDependencies cudaGraphRemoveDependencies_v2
#define cudaMemAdvise cudaMemAdvise_v2
#define cudaMemPrefetchAsync cudaMemPrefetchAsync_v2
#define cudaSignalExternalSemaphoresAsync cudaSignalExternalSemaphoresAsync_v2
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#define cudaWaitExternalSemaphoresAsync cudaWaitExternalSemaphoresAsync_v2
#else
#define CURRENT(name, suffix) name
#endif

#define CUDA_ENABLE_DEPRECATED
#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>

/* Their header is not part of the runtime's wheel. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

/* What nvcc's generated code calls. Its headers are C++. */
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
void __cudaRegisterFunction(void **handle, const char *host, char *device, const char *name,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size,
                            dim3 *grid_size, int *warp_size);
void __cudaRegisterVar(void **handle, const char *host, char *device, const char *name,
                       int external, size_t size, int constant, int global);
void __cudaRegisterManagedVar(void **handle, void **host, char *device, const char *name,
                              int external, size_t size, int constant, int global);
char __cudaInitModule(void **handle);
unsigned int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream);

/* Exports that no header declares. None is modelled, so their parameters do not matter. */
cudaError_t __cudaGetProcAddress(void);
cudaError_t __cudaRegisterHostVar(void);
cudaError_t __cudaRegisterUnifiedTable(void);

#if RUNTIME_MAJOR == 12
#undef cudaGetDeviceProperties
#undef cudaGraphAddDependencies
#undef cudaGraphAddNode
#undef cudaGraphGetEdges
#undef cudaGraphNodeGetDependencies
#undef cudaGraphNodeGetDependentNodes
#undef cudaGraphRemoveDependencies
#undef cudaMemAdvise
#undef cudaMemPrefetchAsync
#undef cudaSignalExternalSemaphoresAsync
#undef cudaStreamGetCaptureInfo
#undef cudaStreamUpdateCaptureDependencies
#undef cudaWaitExternalSemaphoresAsync

/* What CUDA 13 dropped. */
struct launch_of_device {
    void *function;
    dim3 grid, block;
    void **arguments;
    size_t shared;
    cudaStream_t stream;
};

cudaError_t cudaLaunchCooperativeKernelMultiDevice(struct launch_of_device *launches,
                                                   unsigned int count, unsigned int flags);
cudaError_t cudaGetDeviceProperties(void *properties, int device);
cudaError_t cudaSetDoubleForDevice(double *value);
cudaError_t cudaSetDoubleForHost(double *value);
cudaError_t cudaSignalExternalSemaphoresAsync(const void *semaphores, const void *parameters,
                                              unsigned int count, cudaStream_t stream);
cudaError_t cudaWaitExternalSemaphoresAsync(const void *semaphores, const void *parameters,
                                            unsigned int count, cudaStream_t stream);
#define FORWARD(name, parameters, ...) cudaError_t name parameters;
#define VARIANT(name, parameters, call) cudaError_t name parameters;
#include "forwards12.def"
#undef FORWARD
#undef VARIANT
#endif
#pragma GCC visibility pop
