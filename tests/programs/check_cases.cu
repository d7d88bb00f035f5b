/*
 * Small programs that end with 1 at their first CUDA error. Usage: check_cases NAME good|bad
 * Each pair lies on the two sides of one of Hopper's limits. With no arguments, it lists the names.
 */
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(call) check(call, #call)

static void check(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "%s failed: %s\n", call, cudaGetErrorString(status));
    std::exit(1);
}

__global__ void touch(float *out)
{
    if (threadIdx.x == 0)
        *out = 1;
}

__global__ void __launch_bounds__(128) bounded(float *out)
{
    out[threadIdx.x] = 1;
}

__global__ void tile(float *out)
{
    extern __shared__ float shared[];
    shared[threadIdx.x] = *out;
    __syncthreads();
    out[threadIdx.x] = shared[0];
}

/* It keeps about a hundred values in registers. */
__global__ void hungry(float *out, int rounds)
{
    float values[96];
#pragma unroll
    for (int i = 0; i < 96; i++)
        values[i] = out[i + threadIdx.x];
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 96; i++)
            values[i] = values[i] * values[(i + 7) % 96] + 1;
    }
#pragma unroll
    for (int i = 0; i < 96; i++)
        out[i + threadIdx.x] = values[i];
}

__global__ void together(float *out)
{
    cooperative_groups::this_grid().sync();
    *out = 1;
}

static float *data;

static void opt_in(bool bad)
{
    const int bytes = (bad ? 228 : 227) << 10;
    CHECK(cudaFuncSetAttribute(tile, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    tile<<<1, 32, bytes>>>(data);
}

static void cooperative(bool bad)
{
    int each = 0, multiprocessors = 0;
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, together, 256, 0));
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    void *arguments[] = {&data};
    CHECK(cudaLaunchCooperativeKernel(together, each * multiprocessors + bad, 256, arguments));
}

static void cluster(unsigned grid, unsigned size)
{
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {size, 1, 1};
    const cudaLaunchConfig_t config = {grid, 32, 0, nullptr, &attribute, 1};
    CHECK(cudaLaunchKernelEx(&config, touch, data));
}

static void allocate(size_t bytes)
{
    void *block = nullptr;
    CHECK(cudaMalloc(&block, bytes));
}

static void array(size_t width)
{
    cudaArray_t made = nullptr;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    CHECK(cudaMallocArray(&made, &format, width, 2));
}

/* It checks its result, so that only a GPU or a recording can make it succeed. */
static void self_check(bool bad)
{
    float result = 0;
    touch<<<1, 32>>>(data);
    CHECK(cudaMemcpy(&result, data, sizeof result, cudaMemcpyDeviceToHost));
    if (result == 1 && !bad)
        return;
    std::puts("Test FAILED");
    std::fflush(stdout);
    std::abort();
}

int main(int count, char **arguments)
{
    const struct {
        const char *name;
        void (*run)(bool bad);
    } cases[] = {
        {"grid", [](bool bad) { touch<<<dim3(1, 65535 + bad), 32>>>(data); }},
        {"block", [](bool bad) { touch<<<1, 1024 + bad>>>(data); }},
        {"empty", [](bool bad) { touch<<<!bad, 32>>>(data); }},
        {"bounds", [](bool bad) { bounded<<<1, 128 + bad>>>(data); }},
        {"registers", [](bool bad) { hungry<<<1, bad ? 1024 : 256>>>(data, 3); }},
        {"shared", [](bool bad) { tile<<<1, 32, 49152 + bad>>>(data); }},
        {"opt-in", opt_in},
        {"cooperative", cooperative},
        {"cluster-shape", [](bool bad) { cluster(8 + bad, 4); }},
        {"cluster-size", [](bool bad) { cluster(32, bad ? 16 : 8); }},
        {"allocation", [](bool bad) { allocate(size_t{1} << (bad ? 38 : 28)); }},
        {"negative", [](bool bad) { allocate(static_cast<size_t>(bad ? -4096 : 4096)); }},
        {"array", [](bool bad) { array(131072 + bad); }},
        {"self-check", self_check},
    };
    for (const auto &each : cases) {
        if (count < 3) {
            std::puts(each.name);
        } else if (std::strcmp(arguments[1], each.name) == 0) {
            CHECK(cudaMalloc(&data, 1 << 20));
            each.run(std::strcmp(arguments[2], "bad") == 0);
            CHECK(cudaGetLastError());
            CHECK(cudaDeviceSynchronize());
            return 0;
        }
    }
    return count < 3 ? 0 : 2;
}
