// Kernels that use atomics well and badly, as people write them.
#include <cassert>
#include <cstdio>
#include <cuda/atomic>

using block_atomic = cuda::atomic<int, cuda::thread_scope_block>;

__device__ int table[5] = {1, -2, 3};
__constant__ float scales[2] = {1.5f, 2};
__managed__ double shared_total = 3;

__device__ __noinline__ int bump(int *counter)
{
    return atomicAdd(counter, 1);
}

__device__ __noinline__ int peek(int *counter)
{
    return *counter;
}

__device__ int (*steps[2])(int *) = {bump, peek};

struct arguments {
    char tag;
    double *sum;
};

extern "C" {

__global__ void add_pairs(float2 *total)
{
#if __CUDA_ARCH__ >= 900
    atomicAdd(total, make_float2(1, 2));
#endif
}

__global__ void add_overlapping(double *sums)
{
    for (int i = 0; i < 10; i++)
        atomicAdd(&sums[threadIdx.x + i], 1.0);
}

__global__ void __launch_bounds__(128) add_for_host(short step, arguments given, char last)
{
    atomicAdd_system(given.sum, step * scales[last] + shared_total);
}

__global__ void local_counter(int *out)
{
    block_atomic counter(0);
    counter.fetch_add(1);
    out[threadIdx.x] = counter.load();
}

__global__ void local_through_callee(int *out)
{
    int counter = 0;
    bump(&counter);
    out[threadIdx.x] = counter;
}

__global__ void shared_counter(int *out)
{
    __shared__ block_atomic counter;
    counter.fetch_add(1);
    out[threadIdx.x] = counter.load();
}

__global__ void local_but_tested(int *out, bool own)
{
    int counter = 0;
    int *target = own ? &counter : out;
    if (__isLocal(target))
        ++*target;
    else
        bump(target);
    out[1] = counter;
}

__global__ void local_beside_atomic(int *out)
{
    int index = table[threadIdx.x];
    bump(out + peek(&index));
}

__global__ void through_pointer(int *out, int which)
{
    *out = steps[which](out);
}

__device__ __forceinline__ float swap(float *target, float expected, float wanted)
{
    return __int_as_float(
        atomicCAS((int *)target, __float_as_int(expected), __float_as_int(wanted)));
}

__global__ void loop_on_floats(float *target, float factor)
{
    float old = *target, assumed;
    do {
        assumed = old;
        old = swap(target, assumed, assumed * factor);
    } while (assumed != old);
}

__global__ void loop_on_doubles(double *target, double value)
{
    for (double old = *target;;) {
        const double seen =
            __longlong_as_double(atomicCAS((unsigned long long *)target, __double_as_longlong(old),
                                           __double_as_longlong(old + value)));
        if (seen == old)
            break;
        old = seen;
    }
}

__global__ void loop_on_bits(float *target, float value)
{
    float old = *target, assumed;
    do {
        assumed = old;
        if (assumed == value)
            break;
        old = swap(target, assumed, fmaxf(assumed, value));
    } while (__float_as_int(assumed) != __float_as_int(old));
}

__global__ void loop_minding_nan(float *target, float factor)
{
    float old = *target, assumed;
    do {
        assumed = old;
        old = swap(target, assumed, assumed * factor);
    } while (assumed != old && !isnan(old));
}

__global__ void only_complains()
{
    printf("built for another GPU: %d\n", threadIdx.x);
    assert(false);
}

__global__ void uses_clusters(unsigned *out)
{
#if __CUDA_ARCH__ >= 900
    *out = __clusterRelativeBlockRank();
#endif
}
}
