// A kernel that fits a block of 1,024 threads only because it is built with -maxrregcount.
#include <cstdio>

__global__ void mix(float *values, int rounds)
{
    float own[96];
#pragma unroll
    for (int i = 0; i < 96; i++)
        own[i] = values[i];
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 96; i++)
            own[i] = own[i] * own[(i + 1) % 96] + float(threadIdx.x);
    }
#pragma unroll
    for (int i = 0; i < 96; i++)
        values[i] = own[i];
}

int main()
{
    float *values = nullptr;
    cudaMalloc(&values, 96 * sizeof *values);
    mix<<<1, 1024>>>(values, 1);
    std::printf("%s\n", cudaGetErrorName(cudaGetLastError()));
}
