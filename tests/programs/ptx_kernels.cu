// Kernels whose registers, shared memory and stack only a compiler knows, and a program that
// launches them as its arguments say. With nvcc's defaults, they are PTX on every GPU after Turing.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// Keeps N values alive at once.
template <int N>
__device__ __forceinline__ void mix(float *data, int rounds)
{
    float kept[N];
#pragma unroll
    for (int i = 0; i < N; i++)
        kept[i] = data[threadIdx.x + i * blockDim.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < N; i++)
            kept[i] = kept[i] * kept[(i + 1) % N] + 1;
    }
#pragma unroll
    for (int i = 0; i < N; i++)
        data[threadIdx.x + i * blockDim.x] = kept[i];
}

__device__ __noinline__ void mix_apart(float *data, int rounds)
{
    mix<72>(data, rounds);
}

__device__ __noinline__ int ways(int steps)
{
    return steps < 2 ? 1 : ways(steps - 1) + ways(steps - 2);
}

__device__ float twice(float value)
{
    return 2 * value;
}

__device__ float root(float value)
{
    return sqrtf(value);
}

__device__ float (*steps[])(float) = {twice, root};
__shared__ float common[512];

extern "C" {
__global__ void light(float *data, int)
{
    data[threadIdx.x] = 1;
}

__global__ void heavy(float *data, int rounds)
{
    mix<96>(data, rounds);
}

// Small as machine code for sm_90, and large as PTX for any other.
__global__ void uneven(float *data, int rounds)
{
#if __CUDA_ARCH__ == 900
    data[threadIdx.x] = (float)rounds;
#else
    __shared__ float tile[4000];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[0] = tile[rounds];
    mix<96>(data, rounds);
#endif
}

__global__ void __launch_bounds__(1024) bounded(float *data, int rounds)
{
    mix<96>(data, rounds);
}

__global__ void calling(float *data, int rounds)
{
    mix_apart(data, rounds);
}

__global__ void __launch_bounds__(1024) bounded_calling(float *data, int rounds)
{
    mix_apart(data, rounds);
}

__global__ void tiled(float *data, int at)
{
    __shared__ float tile[10000];
    tile[threadIdx.x] = common[threadIdx.x % 512] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[at] + common[at];
}

__global__ void stacked(float *data, int at)
{
    volatile float own[300];
    for (int i = 0; i < at; i++)
        own[i] = data[i];
    data[threadIdx.x] = own[at / 2];
}

__global__ void dividing(float *data, int by)
{
    const long whole = (long)data[1] / by;
    data[threadIdx.x] = (float)(pow((double)data[0], 1.5) / by) + (float)whole;
}

__global__ void printing(float *data, int at)
{
    if (at)
        printf("%f\n", data[at]);
}

__global__ void recursing(float *data, int count)
{
    data[threadIdx.x] = (float)ways(count);
}

__global__ void pointing(float *data, int which)
{
    data[threadIdx.x] = steps[which](data[0]);
}
}

typedef void kernel_function(float *, int);

static kernel_function *find(const char *name)
{
#define NAMED(kernel)                                                                              \
    {                                                                                              \
        #kernel, kernel                                                                            \
    }
    static const struct {
        const char *name;
        kernel_function *kernel;
    } all[] = {NAMED(light),           NAMED(heavy),     NAMED(bounded),  NAMED(calling),
               NAMED(bounded_calling), NAMED(tiled),     NAMED(stacked),  NAMED(dividing),
               NAMED(printing),        NAMED(recursing), NAMED(pointing), NAMED(uneven)};
    for (const auto &one : all)
        if (!strcmp(one.name, name))
            return one.kernel;
    exit(2);
}

static void describe(const char *name)
{
    cudaFuncAttributes is = {};
    int blocks = 0;
    cudaFuncGetAttributes(&is, find(name));
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, find(name), 256, 0);
    printf("%s %d %zu %zu %d %d\n", name, is.numRegs, is.sharedSizeBytes, is.localSizeBytes,
           is.maxThreadsPerBlock, blocks);
}

static void launch(const char *name, float *data, int threads, int shared)
{
    find(name)<<<1, threads, shared>>>(data, 0); // the launch
    printf("%s %d\n", name, cudaGetLastError());
}

static int next_number()
{
    const char *word = strtok(nullptr, ":");
    return word ? (int)strtol(word, nullptr, 10) : 0;
}

// Each argument is KERNEL:THREADS[:SHARED] to launch, KERNEL to describe, "fork", "reset",
// "_exit" or "flush".
int main(int count, char **arguments)
{
    float *data = nullptr;
    cudaMalloc(&data, 1 << 20);
    for (int i = 1; i < count; i++) {
        const char *name = strtok(arguments[i], ":");
        const int threads = next_number(), shared = next_number();
        if (!strcmp(name, "fork")) {
            fflush(stdout);
            if (fork() == 0)
                exit(0);
            int status = 0;
            wait(&status);
            printf("child %d\n", status);
        } else if (!strcmp(name, "reset")) {
            cudaDeviceReset();
            cudaMalloc(&data, 1 << 20);
        } else if (!strcmp(name, "_exit")) {
            fflush(stdout);
            _exit(0);
        } else if (!strcmp(name, "flush")) {
            fflush(stdout);
        } else if (threads) {
            launch(name, data, threads, shared);
        } else {
            describe(name);
        }
    }
    return cudaDeviceSynchronize();
}
