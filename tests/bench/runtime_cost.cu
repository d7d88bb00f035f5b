// Prints the median nanoseconds that a launch of an empty kernel takes.
// Usage: runtime_cost [configured|cooperative] BATCHES
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

__global__ void idle()
{
}

static void launch(const char *way, unsigned grid)
{
    const cudaLaunchConfig_t config = {grid, 32, 0, nullptr, nullptr, 0};
    if (!way)
        idle<<<grid, 32>>>();
    else if (strcmp(way, "configured") == 0)
        cudaLaunchKernelEx(&config, idle);
    else
        cudaLaunchCooperativeKernel(reinterpret_cast<void *>(idle), 4, 32, nullptr);
}

int main(int argc, char **argv)
{
    constexpr int batch = 250;
    std::vector<double> samples(argc > 1 ? strtoul(argv[argc - 1], nullptr, 10) : 1);
    for (double &sample : samples) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < batch; i++)
            launch(argc > 2 ? argv[1] : nullptr, 1 + i % 4);
        const std::chrono::duration<double, std::nano> took =
            std::chrono::steady_clock::now() - start;
        sample = took.count() / batch;
        if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess)
            return 1;
    }
    std::sort(samples.begin(), samples.end());
    printf("%.1f\n", samples[samples.size() / 2]);
    return 0;
}
