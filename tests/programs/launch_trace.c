/*
 * A preload that writes a line to the file $LAUNCH_TRACE for each launch through a shared runtime.
 * NVIDIA's libraries hold a static runtime, so their launches are not among these.
 */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *trace;
static void *runtime;

/* Python loads the runtime where RTLD_NEXT does not look. */
static void *find(const char *name)
{
    return dlsym(RTLD_NEXT, name) ?: dlsym(runtime, name);
}

static void open_trace(void)
{
    runtime = dlopen("libcudart.so.13", RTLD_LAZY | RTLD_NOLOAD);
    trace = fopen(getenv("LAUNCH_TRACE") ?: "/dev/null", "we");
    if (!trace || !runtime)
        abort();
    setlinebuf(trace);
}

static void note(const void *kernel, dim3 grid, dim3 block, size_t shared)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_trace);
    const __typeof__(&cudaFuncGetName) get_name = find("cudaFuncGetName");
    const char *name = NULL;
    if (get_name(&name, kernel) != cudaSuccess)
        abort();
    fprintf(trace, "%s %u,%u,%u %u,%u,%u %zu\n", name, grid.x, grid.y, grid.z, block.x, block.y,
            block.z, shared);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream)
{
    note(kernel, grid, block, shared);
    const __typeof__(&cudaLaunchKernel) launch = find("cudaLaunchKernel");
    return launch(kernel, grid, block, arguments, shared, stream);
}

/* What <<<...>>> calls since CUDA 13. */
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream)
{
    note(kernel, grid, block, shared);
    const __typeof__(&__cudaLaunchKernel) launch = find("__cudaLaunchKernel");
    return launch(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel,
                                void **arguments)
{
    note(kernel, config->gridDim, config->blockDim, config->dynamicSmemBytes);
    const __typeof__(&cudaLaunchKernelExC) launch = find("cudaLaunchKernelExC");
    return launch(config, kernel, arguments);
}
