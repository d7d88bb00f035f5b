// A little of everything that the readers decode: calls, pointers to functions, atomics, printing.
#include <cstdio>

__device__ unsigned counter = 1;

__device__ __noinline__ void publish(int *flag)
{
    atomicExch_system(flag, 1);
}

__device__ __noinline__ void count(int *total)
{
    atomicAdd_block(total, static_cast<int>(atomicInc(&counter, 9)));
}

__device__ void (*steps[])(int *) = {publish, count};

extern "C" __global__ void direct(int *flag)
{
    publish(flag);
}

extern "C" __global__ void indirect(int *flag, int which)
{
    steps[which](flag);
}

extern "C" __global__ void sums(double *wide, float *narrow)
{
    __shared__ unsigned long long seen;
    atomicMax(&seen, threadIdx.x);
    atomicAdd(wide, *wide * 2.0);
#if __CUDA_ARCH__ >= 900
    atomicAdd(reinterpret_cast<float2 *>(narrow), make_float2(1, 2));
#else
    atomicAdd(narrow, 1.0F);
#endif
}

extern "C" __global__ void complains()
{
    printf("not on this GPU\n");
}
