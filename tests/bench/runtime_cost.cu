// Prints the median nanoseconds that <<<>>> takes for an empty kernel, over BATCHES batches.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void idle()
{
}

int main(int argc, char **argv)
{
    constexpr int batch = 250;
    std::vector<double> samples(argc > 1 ? strtoul(argv[1], nullptr, 10) : 1);
    for (double &sample : samples) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < batch; i++)
            idle<<<1 + i % 4, 32>>>();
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
