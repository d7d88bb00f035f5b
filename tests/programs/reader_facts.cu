// Kernels and variables whose numbers the readers' tests know.
#include <cstdint>

struct Pair {
    double weight;
    char tag;
};
struct Large {
    char bytes[5000];
};

__device__ int zeroed[10];
__device__ int primes[3] = {2, 3, 5};
__constant__ float table[64] = {1.0F};
__managed__ int shared_with_host = 7;

extern "C" __global__ void nothing()
{
}

extern "C" __global__ void __launch_bounds__(256) bounded(char tag, float *out, Pair pair, int n)
{
    __shared__ float tile[100];
    tile[threadIdx.x] = table[n] + static_cast<float>(pair.weight) + tag;
    __syncthreads();
    out[threadIdx.x] = tile[n] + primes[n] + zeroed[n]++ + shared_with_host;
}

extern "C" __global__ void large(char *out, const __grid_constant__ Large value)
{
    *out = value.bytes[threadIdx.x];
}

extern "C" __global__ void stacked(int *out, int n)
{
    volatile int own[200];
    for (int i = 0; i < n; i++)
        own[i] = out[i];
    *out = own[out[1]];
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2, 3, 1) clustered(int *out)
{
    *out = 1;
}
#endif
