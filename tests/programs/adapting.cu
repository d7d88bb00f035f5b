// Makes the same calls with and without asking about the device first. Each argument is one step.
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>

void launch_hopper_only(); // in a module that is built for sm_90 alone

__global__ void plain(int *out)
{
    extern __shared__ int tile[];
    if (out)
        *out = tile[0];
}

__global__ void from_ampere(int *out)
{
#if __CUDA_ARCH__ >= 800
    if (out)
        *out = __reduce_add_sync(~0U, *out);
#endif
}

#if __CUDA_ARCH__ == 750
__global__ void __launch_bounds__(256) narrow_on_turing(int *out)
#else
__global__ void narrow_on_turing(int *out)
#endif
{
    if (out)
        *out = 1;
}

#if __CUDA_ARCH__ == 750
__global__ void __launch_bounds__(256) tuned(int *out)
#else
__global__ void __launch_bounds__(384) tuned(int *out)
#endif
{
    if (out)
        *out = 2;
}

template <int N>
__global__ void numbered(int *out)
{
    if (out)
        *out = N;
}

namespace
{

int *nothing = nullptr;
size_t amount; // from a step's "=N", or the answer to the last question

void ask(cudaDeviceAttr attribute)
{
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, 0);
    amount = value;
}

void ask_properties()
{
#ifdef WITHOUT_PROPERTIES // with a static runtime, to have this call counts as making it
    abort();
#else
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
#endif
}

void ask_occupancy()
{
    int blocks = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, plain, 256, 0);
    amount = static_cast<size_t>(blocks) * 100;
}

void ask_block()
{
    int grid = 0, block = 0;
    cudaOccupancyMaxPotentialBlockSize(&grid, &block, narrow_on_turing);
    amount = block;
}

void ask_free_memory()
{
    size_t free_bytes = 0, total = 0;
    cudaMemGetInfo(&free_bytes, &total);
    amount = free_bytes / 100 * 15;
}

void launch_cooperative()
{
    void *arguments[] = {&nothing};
    cudaLaunchCooperativeKernel(reinterpret_cast<void *>(plain), amount, 256, arguments);
}

void launch_cluster()
{
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {2, 1, 1};
    const cudaLaunchConfig_t config = {2, 32, 0, nullptr, &attribute, 1};
    cudaLaunchKernelEx(&config, plain, nothing);
}

void allocate()
{
    void *block;
    cudaMalloc(&block, amount);
}

const std::map<std::string, std::function<void()>> steps = {
    {"ask-properties", ask_properties},
    {"ask-architecture", [] { ask(cudaDevAttrComputeCapabilityMajor); }},
    {"ask-shared", [] { ask(cudaDevAttrMaxSharedMemoryPerBlockOptin); }},
    {"ask-multiprocessors", [] { ask(cudaDevAttrMultiProcessorCount); }},
    {"ask-clusters", [] { ask(cudaDevAttrClusterLaunch); }},
    {"ask-occupancy", ask_occupancy},
    {"ask-block", ask_block},
    {"ask-free-memory", ask_free_memory},
    {"opt-in",
     [] { cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, amount); }},
    {"tile", [] { plain<<<1, 32, amount>>>(nullptr); }},
    {"stub", [] { from_ampere<<<1, 32>>>(nullptr); }},
    {"block", [] { narrow_on_turing<<<1, amount>>>(nullptr); }},
    {"tuned", [] { tuned<<<1, 384>>>(nullptr); }},
    {"hopper-only", launch_hopper_only},
    {"five-kernels",
     [] {
         for (auto *kernel : {numbered<1>, numbered<2>, numbered<3>, numbered<4>, numbered<5>})
             kernel<<<1, 32>>>(nullptr);
     }},
    {"cooperative", launch_cooperative},
    {"cluster", launch_cluster},
    {"malloc", allocate},
};

} // namespace

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const std::string word = argv[i];
        const size_t equals = word.find('=');
        if (equals != std::string::npos)
            amount = strtoull(argv[i] + equals + 1, nullptr, 10);
        steps.at(word.substr(0, equals))();
        printf("%s %d\n", argv[i], cudaGetLastError());
    }
    return cudaDeviceSynchronize();
}
