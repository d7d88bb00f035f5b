// CUB and Thrust choose their tile sizes on the host, by the architecture that a kernel reports.
#include <cstdio>
#include <vector>

#include <cub/device/device_reduce.cuh>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

__global__ void nothing()
{
}

int main(int argument_count, char **)
try {
    const int count = 1 << 16;
    cudaFuncAttributes attributes{};
    cudaFuncGetAttributes(&attributes, nothing);
    std::vector<unsigned> host(count);
    for (int i = 0; i < count; i++)
        host[i] = i * 40503U % count;
    unsigned *keys = nullptr, sum = 0;
    void *scratch = nullptr;
    size_t bytes = 0;
    cudaMalloc(&keys, (count + 1) * sizeof *keys);
    cudaMemcpy(keys, host.data(), count * sizeof *keys, cudaMemcpyHostToDevice);
    cub::DeviceReduce::Sum(scratch, bytes, keys, keys + count, count);
    cudaMalloc(&scratch, bytes);
    const cudaError_t status = cub::DeviceReduce::Sum(scratch, bytes, keys, keys + count, count);
    std::printf("ptxVersion %d %s\n", attributes.ptxVersion, cudaGetErrorName(status));
    if (status != cudaSuccess)
        return 1;
    thrust::sort(thrust::device, keys, keys + count);
    if (argument_count > 1) // a dry run has no results
        return 0;
    cudaMemcpy(&sum, keys + count, sizeof sum, cudaMemcpyDeviceToHost);
    cudaMemcpy(host.data(), keys, count * sizeof *keys, cudaMemcpyDeviceToHost);
    int in_place = 0;
    for (int i = 0; i < count; i++)
        in_place += host[i] == unsigned(i);
    std::printf("sum %u, %d in place\n", sum, in_place);
} catch (...) {
    return 1;
}
