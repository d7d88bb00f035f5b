// Kernels with known needs, for programs that break one limit at a time.
#pragma once

extern "C" {

__global__ void plain(int *out)
{
    if (out)
        atomicAdd(out, 1);
}

__global__ void __launch_bounds__(128) bounded(int *out)
{
    if (out)
        atomicAdd(out, 1);
}

// Keeps more values alive than it may have registers, so that it uses exactly 162.
__global__ void __maxnreg__(162) hungry(volatile int *out)
{
    if (!out)
        return;
    int values[180];
#pragma unroll
    for (int i = 0; i < 180; i++)
        values[i] = out[i];
#pragma unroll
    for (int i = 0; i < 180; i++)
        out[i] = values[179 - i];
}

__global__ void dynamic_tile(int *out)
{
    extern __shared__ int tile[];
    if (out)
        *out = tile[*out & 1];
}

__global__ void mixed_tile(int *out)
{
    extern __shared__ int tile[];
    __shared__ int fixed[8192];
    if (!out)
        return;
    fixed[threadIdx.x] = tile[0];
    __syncthreads();
    *out = fixed[*out & 8191];
}

__global__ void deep_stack(volatile int *out)
{
    volatile int stack[150000];
    if (!out)
        return;
    stack[out[0]] = 1;
    out[1] = stack[out[2]];
}

#if __CUDA_ARCH__ == 750
__global__ void __launch_bounds__(256) narrow_on_turing(int *)
#else
__global__ void narrow_on_turing(int *)
#endif
{
}

__global__ void unused(int *out)
{
    *out = 7;
}
}
