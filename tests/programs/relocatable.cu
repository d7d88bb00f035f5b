// With relocatable_callee.cu, a program whose device code must be linked (-rdc).
#include <cstdio>
#include <cstdlib>

extern __device__ int answer();
extern __device__ int base;

extern "C" __global__ void __launch_bounds__(64) put(int *result)
{
    *result = answer();
}

// Both halves have a copy of this kernel, and the link keeps one.
template <int>
__global__ void shared_by_both()
{
}

int main(int count, char **arguments)
{
    int *result = nullptr, first = 0;
    cudaMalloc(&result, sizeof *result);
    cudaMemcpyFromSymbol(&first, base, sizeof first);
    shared_by_both<0><<<1, 1>>>();
    const int threads = count > 1 ? static_cast<int>(std::strtol(arguments[1], nullptr, 10)) : 1;
    put<<<1, threads>>>(result);
    std::printf("%s %d\n", cudaGetErrorName(cudaGetLastError()), first);
}
