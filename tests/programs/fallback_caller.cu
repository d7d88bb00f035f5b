// With fallback_callee.cu, a program that is linked with -rdc for a newer GPU.
#include <cstdio>

extern __device__ void add_pair(float2 *total);
extern __device__ unsigned rank_in_cluster();
extern __device__ float step;

extern "C" __global__ void add(float2 *total)
{
    add_pair(total);
}

extern "C" __global__ void ranked(float2 *total)
{
    total->x += rank_in_cluster();
}

int main()
{
    float2 *total = nullptr, result{};
    const float two = 2;
    cudaMalloc(&total, sizeof *total);
    cudaMemset(total, 0, sizeof *total);
    cudaMemcpyToSymbol(step, &two, sizeof two);
    add<<<2, 32>>>(total);
    std::printf("add %d\n", cudaGetLastError());
    ranked<<<1, 1>>>(total);
    std::printf("ranked %d\n", cudaGetLastError());
    cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
    std::printf("%g %g\n", result.x, result.y);
}
