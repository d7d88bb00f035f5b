// Runs each scenario named on the command line, and prints the status of each call in it. Nothing
// printed depends on a kernel having run, so a dry run prints the same.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <functional>
#include <map>
#include <string>
#include <thread>

#include "tests/programs/kernels.cuh"

namespace
{

int *nothing = nullptr;
void *arguments[] = {&nothing};
size_t amount;  // from a scenario's "=N"
unsigned count; // the same

void say(const char *what, cudaError_t status)
{
    printf("%s %d\n", what, status);
    cudaGetLastError();
}

void launched()
{
    say("launch", cudaGetLastError());
}

void opt_in(size_t bytes)
{
    say("opt-in", cudaFuncSetAttribute(dynamic_tile, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       static_cast<int>(bytes)));
}

void launch_tile(size_t bytes)
{
    dynamic_tile<<<1, 32, bytes>>>(nullptr);
    launched();
}

void launch_cluster(unsigned grid, unsigned cluster)
{
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {cluster, 1, 1};
    const cudaLaunchConfig_t config = {grid, 32, 0, nullptr, &attribute, 1};
    say("launch", cudaLaunchKernelEx(&config, plain, nothing));
}

void launch_cooperative(size_t grid)
{
    say("launch", cudaLaunchCooperativeKernel(reinterpret_cast<void *>(plain),
                                              static_cast<unsigned>(grid), 256, arguments));
}

int attribute(cudaDeviceAttr which)
{
    int value = 0;
    cudaDeviceGetAttribute(&value, which, 0);
    return value;
}

void graph_nodes()
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t ready;
    cudaGraphCreate(&graph, 0);
    const auto shape = [](void (*kernel)(int *), dim3 grid, dim3 block, unsigned shared) {
        return cudaKernelNodeParams{
            reinterpret_cast<void *>(kernel), grid, block, shared, arguments, nullptr};
    };
    cudaKernelNodeParams parameters = shape(bounded, 1, 256, 0);
    say("add", cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    parameters = shape(plain, 1, 32, 0);
    say("add", cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    parameters = shape(plain, 1, 2000, 0);
    say("set", cudaGraphKernelNodeSetParams(node, &parameters));
    say("instantiate", cudaGraphInstantiate(&ready, graph, 0));
    parameters = shape(plain, dim3(1, 70000), 32, 0);
    say("update", cudaGraphExecKernelNodeSetParams(ready, node, &parameters));
    say("run", cudaGraphLaunch(ready, nullptr));
}

void capture()
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    say("begin", cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    plain<<<1, 32, 0, stream>>>(nullptr);
    launched();
    bounded<<<1, count, 0, stream>>>(nullptr);
    launched();
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    if (amount > 128)
        return;
    say("end", status);
    say("instantiate", cudaGraphInstantiate(&ready, graph, 0));
    say("run", cudaGraphLaunch(ready, stream));
}

void allocators()
{
    void *block;
    size_t pitch;
    cudaPitchedPtr volume;
    cudaMemPool_t pool;
    say("malloc", cudaMalloc(&block, amount));
    cudaFree(block);
    say("pitch", cudaMallocPitch(&block, &pitch, 1024, amount / 1024));
    cudaFree(block);
    say("3d", cudaMalloc3D(&volume, make_cudaExtent(1024, 32, amount / 32768)));
    cudaFree(volume.ptr);
    say("async", cudaMallocAsync(&block, amount, nullptr));
    cudaFreeAsync(block, nullptr);
    cudaDeviceGetDefaultMemPool(&pool, 0);
    say("pool", cudaMallocFromPoolAsync(&block, amount, pool, nullptr));
    cudaFreeAsync(block, nullptr);
    cudaGetLastError();
}

void host_allocators()
{
    void *block;
    say("host", cudaMallocHost(&block, amount));
    cudaFreeHost(block);
    say("host", cudaHostAlloc(&block, amount, cudaHostAllocMapped));
    cudaFreeHost(block);
    block = aligned_alloc(4096, amount);
    say("register", cudaHostRegister(block, amount, 0));
    cudaHostUnregister(block);
    free(block);
}

void prefetch()
{
    void *block;
    say("managed", cudaMallocManaged(&block, 4096));
#if CUDART_VERSION >= 13000
    say("prefetch", cudaMemPrefetchAsync(block, 4096, {cudaMemLocationTypeDevice, 0}, 0));
#else
    say("prefetch", cudaMemPrefetchAsync(block, 4096, 0));
#endif
}

void describe()
{
    cudaDeviceProp device;
    size_t free_bytes, total;
    int blocks = 0;
    cudaGetDeviceProperties(&device, 0);
    cudaMemGetInfo(&free_bytes, &total);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, plain, 256, 0);
    printf("cc %d.%d\nsms %d\nshared %zu\nmemory %zu\ntotal %zu\nclusters %d\nblocks %d\n",
           device.major, device.minor, device.multiProcessorCount, device.sharedMemPerBlockOptin,
           device.totalGlobalMem, total, device.clusterLaunch, blocks);
    printf("free-fits %d\n", free_bytes <= total);
}

void threads()
{
    std::thread workers[8];
    for (std::thread &worker : workers)
        worker = std::thread([] {
            for (size_t i = 0; i < amount; i++) {
                plain<<<1, 32>>>(nullptr);
                bounded<<<1, 129>>>(nullptr);
            }
        });
    for (std::thread &worker : workers)
        worker.join();
}

// As a profiler would.
void subscribe()
{
    using Subscribe = int (*)(void **, void (*)(), void *);
    void *subscriber;
    void *found = dlsym(dlopen("libcupti.so.13", RTLD_LAZY), "cuptiSubscribe");
    printf("subscribe %d\n", reinterpret_cast<Subscribe>(found)(&subscriber, [] {}, nullptr));
}

#define LAUNCH(kernel, ...) [] { kernel<<<__VA_ARGS__>>>(nullptr), launched(); }

const std::map<std::string, std::function<void()>> scenarios = {
    {"grid", LAUNCH(plain, count, 256)},
    {"grid-y", LAUNCH(plain, dim3(1, count), 256)},
    {"block", LAUNCH(plain, 1000, count)},
    {"block-z", LAUNCH(plain, 1, dim3(1, 1, count))},
    {"bounded", LAUNCH(bounded, 1, count)},
    {"hungry", LAUNCH(hungry, 1000, count)},
    {"mixed-tile", LAUNCH(mixed_tile, 1, 32, amount)},
    {"deep-stack", LAUNCH(deep_stack, 1, 32)},
    {"tile", [] { launch_tile(amount); }},
    {"opt-in", [] { opt_in(amount); }},
    {"opt-in-elsewhere", [] { std::thread(opt_in, amount).join(); }},
    {"fitted-tile",
     [] {
         opt_in(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
         launch_tile(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
     }},
    {"fitted-block",
     [] {
         int grid = 0, block = 0;
         cudaOccupancyMaxPotentialBlockSize(&grid, &block, narrow_on_turing);
         printf("threads %d\n", block);
         narrow_on_turing<<<grid, block>>>(nullptr);
         launched();
     }},
    {"cooperative", [] { launch_cooperative(amount); }},
    {"fitted-cooperative",
     [] {
         int blocks = 0;
         cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, plain, 256, 0);
         launch_cooperative(size_t{1} * blocks * attribute(cudaDevAttrMultiProcessorCount));
     }},
    {"cluster", [] { launch_cluster(count * 2, count); }},
    {"cluster-grid", [] { launch_cluster(count, 2); }},
    {"graph-nodes", graph_nodes},
    {"capture", capture},
    {"malloc",
     [] {
         void *block;
         say("malloc", cudaMalloc(&block, amount));
     }},
    {"allocators", allocators},
    {"host-allocators", host_allocators},
    {"prefetch", prefetch},
    {"describe", describe},
    {"threads", threads},
    {"repeat",
     [] {
         for (size_t i = 0; i < amount; i++)
             plain<<<dim3(1, 65536), 32>>>(nullptr);
     }},
    {"device", [] { say("device", cudaSetDevice(static_cast<int>(amount))); }},
    {"stray-write",
     [] {
         plain<<<1, 1>>>(reinterpret_cast<int *>(4096));
         cudaDeviceSynchronize();
     }},
    {"subscribe", subscribe},
    {"reset", [] { say("reset", cudaDeviceReset()); }},
};

} // namespace

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const std::string word = argv[i];
        const size_t equals = word.find('=');
        amount = equals == std::string::npos ? 0 : strtoull(argv[i] + equals + 1, nullptr, 10);
        count = static_cast<unsigned>(amount);
        scenarios.at(word.substr(0, equals))();
        fflush(stdout);
    }
    say("end", cudaDeviceSynchronize());
    return 0;
}
