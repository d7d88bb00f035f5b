// Tours the runtime API. Prints nothing that depends on a kernel having run.
// Usage: standin_runtime PART...
#include <cstring>
#include <thread>

#include "tests/programs/standin_check.h"

constexpr int bad_shape = CUDART_VERSION < 13000 ? 9 : 1;

__device__ int table[4] = {1, 2, 3, 4};
__constant__ float weights[2];
__managed__ int tally = 7;

__global__ void plain(int *out, int value)
{
    if (out)
        *out = value + table[0] + weights[0] + tally;
}

__global__ void __launch_bounds__(128) bounded()
{
}

__global__ void tiled(int *out)
{
    __shared__ volatile int tile[1024];
    tile[threadIdx.x] = 1;
    if (out)
        *out = tile[0];
}

// Holds too many values at once for a block of 1024 threads.
__global__ void hungry(volatile int *values)
{
    int held[96];
#pragma unroll
    for (int i = 0; i < 96; i++)
        held[i] = values[i];
#pragma unroll
    for (int i = 0; i < 96; i++)
        values[i] = held[95 - i];
}

#define LAUNCH(wanted, ...) expect(#__VA_ARGS__, (__VA_ARGS__, cudaGetLastError()), wanted)

static int attribute(cudaDeviceAttr which)
{
    int value = -99;
    cudaDeviceGetAttribute(&value, which, 0);
    return value;
}

static void device()
{
    cudaDeviceProp p;
    int count = 0, current = -1;
    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDevice(&current));
    EXPECT(0, current);
    OK(cudaGetDeviceProperties(&p, 0));
    printf("name = %s\n", p.name);
    SHOW(p.major * 10 + p.minor);
    SHOW(p.totalGlobalMem);
    SHOW(p.multiProcessorCount);
    SHOW(p.sharedMemPerBlockOptin);
    SHOW(p.regsPerMultiprocessor);
    SHOW(p.maxThreadsPerMultiProcessor);
    SHOW(p.maxBlocksPerMultiProcessor);
    SHOW(p.reservedSharedMemPerBlock);
    SHOW(p.concurrentManagedAccess);
    SHOW(p.hostNativeAtomicSupported);
    SHOW(p.memoryPoolsSupported);
    SHOW(p.clusterLaunch);
    EXPECT(32, p.warpSize);
    EXPECT(64, p.maxThreadsDim[2]);
    EXPECT(65535, p.maxGridSize[1]);
    EXPECT(65536, p.totalConstMem);
    EXPECT(512, p.surfaceAlignment);
    HOLDS(p.asyncEngineCount == attribute(cudaDevAttrAsyncEngineCount));
    HOLDS(p.l2CacheSize == attribute(cudaDevAttrL2CacheSize));

    // The last error stays through later successes, is cleared by reading it, and is the thread's.
    EXPECT(101, cudaSetDevice(count));
    OK(cudaDeviceSynchronize());
    EXPECT(101, cudaPeekAtLastError());
    std::thread([] { OK(cudaGetLastError()); }).join();
    EXPECT(101, cudaGetLastError());
    OK(cudaGetLastError());

    void *memory;
    OK(cudaMalloc(&memory, 64));
    OK(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
    OK(cudaDeviceReset());
    EXPECT(1, cudaFree(memory));
    cudaGetLastError();
    LAUNCH(0, plain<<<1, 1>>>(nullptr, 0));
}

static void launches()
{
    int *nowhere = nullptr, value = 0;
    void *arguments[] = {&nowhere, &value};
    LAUNCH(0, plain<<<dim3(1, 65535), 1024>>>(nullptr, 0));
    LAUNCH(bad_shape, plain<<<dim3(1, 65536), 32>>>(nullptr, 0));
    LAUNCH(bad_shape, plain<<<0, 32>>>(nullptr, 0));
    LAUNCH(bad_shape, plain<<<1, dim3(32, 33)>>>(nullptr, 0));
    LAUNCH(701, hungry<<<1, 1024>>>(nullptr));
    LAUNCH(0, bounded<<<1, 128>>>());
    LAUNCH(1, bounded<<<1, 129>>>());
    LAUNCH(0, plain<<<1, 32, (1ull << 32) + 16>>>(nullptr, 0));
    LAUNCH(0, tiled<<<1, 32, 45056>>>(nullptr));
    LAUNCH(1, tiled<<<1, 32, 45057>>>(nullptr));

    const int room = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - 4096;
    EXPECT(1, cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, room + 1));
    cudaGetLastError();
    OK(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, room));
    LAUNCH(0, tiled<<<1, 32, room>>>(nullptr));
    cudaFuncAttributes facts;
    OK(cudaFuncGetAttributes(&facts, tiled));
    EXPECT(4096, facts.sharedSizeBytes);
    EXPECT(room, facts.maxDynamicSharedSizeBytes);
    SHOW(facts.numRegs);
    SHOW(facts.binaryVersion);
    OK(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 4));
    LAUNCH(1, tiled<<<1, 32, room>>>(nullptr));
    OK(cudaFuncGetAttributes(&facts, bounded));
    EXPECT(128, facts.maxThreadsPerBlock);

    int blocks = 0, grid = 0, block = 0;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, plain, 256, 0));
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
    SHOW(blocks);
    SHOW(grid);
    SHOW(block);
    blocks *= attribute(cudaDevAttrMultiProcessorCount);
    OK(cudaLaunchCooperativeKernel((void *)plain, blocks, 256, arguments));
    EXPECT(720, cudaLaunchCooperativeKernel((void *)plain, blocks + 1, 256, arguments));

    cudaLaunchAttribute cluster = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {4, 32, 0, nullptr, &cluster, 1};
    OK(cudaLaunchKernelEx(&config, plain, nowhere, 0));
    config.gridDim = 3;
    EXPECT(912, cudaLaunchKernelEx(&config, plain, nowhere, 0));
    cudaGetLastError();
}

static int type_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    return cudaPointerGetAttributes(&attributes, pointer) ? -1 : attributes.type;
}

static void memory()
{
    int in[4] = {5, 6, 7, 8}, out[4] = {}, *device, *pinned, *managed, *pooled;
    EXPECT(2, cudaMalloc(&device, (size_t)-4));
    EXPECT(2, cudaMalloc(&device, 1ull << 40));
    OK(cudaMalloc(&device, 0));
    HOLDS(device == nullptr);
    OK(cudaMalloc(&device, sizeof in));
    OK(cudaMallocHost(&pinned, sizeof in));
    OK(cudaMallocManaged(&managed, sizeof in));
    OK(cudaMallocAsync(&pooled, sizeof in, 0));
    OK(cudaMemcpy(device, in, sizeof in, cudaMemcpyHostToDevice));
    OK(cudaMemset(device + 1, 1, 4));
    OK(cudaMemcpy(pooled, device, sizeof in, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy(managed, pooled, sizeof in, cudaMemcpyDefault));
    OK(cudaMemcpyAsync(pinned, managed, sizeof in, cudaMemcpyDeviceToHost));
    OK(cudaDeviceSynchronize());
    HOLDS(pinned[0] == 5 && pinned[1] == 0x01010101 && pinned[3] == 8);
    EXPECT(1, cudaMemset(device, 0, 1 << 30));
    EXPECT(21, cudaMemcpy(device, in, 4, (cudaMemcpyKind)9));
    EXPECT(cudaMemoryTypeDevice, type_of(device + 1));
    EXPECT(cudaMemoryTypeHost, type_of(pinned));
    EXPECT(cudaMemoryTypeManaged, type_of(managed));
    EXPECT(cudaMemoryTypeUnregistered, type_of(in));

#if CUDART_VERSION < 13000
    OK(cudaMemPrefetchAsync(managed, sizeof in, 0));
    OK(cudaMemAdvise(managed, sizeof in, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
#else
    OK(cudaMemPrefetchAsync(managed, sizeof in, {cudaMemLocationTypeDevice, 0}, 0));
    OK(cudaMemAdvise(managed, sizeof in, cudaMemAdviseSetPreferredLocation,
                     {cudaMemLocationTypeHost, 0}));
#endif
    OK(cudaMemRangeGetAttribute(out, 4, cudaMemRangeAttributePreferredLocation, managed,
                                sizeof in));
    EXPECT(cudaCpuDeviceId, out[0]);

    cudaMemPool_t pool;
    unsigned long long used = 0;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    HOLDS(used >= sizeof in);
    OK(cudaFreeAsync(pooled, 0));
    EXPECT(1, cudaFree(device + 1));
    OK(cudaFree(device));
    EXPECT(1, cudaFree(device));
    OK(cudaFree(managed));
    OK(cudaFreeHost(pinned));

    alignas(4096) static char page[4096];
    OK(cudaHostRegister(page, sizeof page, 0));
    EXPECT(712, cudaHostRegister(page, sizeof page, 0));
    EXPECT(cudaMemoryTypeHost, type_of(page));
    OK(cudaHostUnregister(page));
    EXPECT(713, cudaHostUnregister(page));

    cudaPitchedPtr box;
    char bytes[2][3][4];
    OK(cudaMalloc3D(&box, make_cudaExtent(4, 3, 2)));
    EXPECT(512, box.pitch);
    OK(cudaMemset3D(box, 9, make_cudaExtent(4, 3, 2)));
    OK(cudaMemcpy2D((char *)box.ptr + 4 * box.pitch, box.pitch, "abcd", 2, 2, 2,
                    cudaMemcpyDefault));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = box;
    copy.dstPtr = make_cudaPitchedPtr(bytes, 4, 4, 3);
    copy.extent = make_cudaExtent(4, 3, 2);
    copy.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&copy));
    HOLDS(bytes[0][2][3] == 9 && bytes[1][1][0] == 'a' && bytes[1][2][1] == 'd');
    OK(cudaFree(box.ptr));

    size_t size = 0;
    OK(cudaMemcpyToSymbol(table, in, 4, 8));
    OK(cudaMemcpyFromSymbol(out, table, sizeof out));
    HOLDS(out[0] == 1 && out[2] == 5 && out[3] == 4);
    EXPECT(1, cudaMemcpyToSymbol(table, in, 8, 12));
    EXPECT(13, cudaGetSymbolSize(&size, (const void *)in));
    OK(cudaGetSymbolSize(&size, weights));
    EXPECT(8, size);
    EXPECT(8, ++tally);
    OK(cudaMemcpyFromSymbol(out, tally, 4));
    EXPECT(8, out[0]);
    cudaGetLastError();
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static void streams()
{
    cudaStream_t stream;
    cudaEvent_t start, end;
    int calls = 0, priority = 0;
    float milliseconds = -1;
    OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1));
    OK(cudaStreamGetPriority(stream, &priority));
    EXPECT(-1, priority);
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    EXPECT(400, cudaEventElapsedTime(&milliseconds, start, end));
    OK(cudaEventRecord(start, stream));
    OK(cudaLaunchHostFunc(stream, count_call, &calls));
    OK(cudaEventRecord(end, stream));
    OK(cudaStreamWaitEvent(cudaStreamPerThread, end));
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    HOLDS(calls == 1 && milliseconds >= 0);
    OK(cudaEventDestroy(start));
    OK(cudaEventDestroy(end));
    OK(cudaStreamDestroy(stream));

    cudaGraph_t graph;
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    OK(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    LAUNCH(0, (cudaGetLastError(), bounded<<<1, 1>>>()));
    OK(cudaStreamEndCapture(0, &graph));
#else
    EXPECT(900, cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    EXPECT(401, cudaStreamEndCapture(cudaStreamPerThread, &graph));
#endif
    cudaGetLastError();
}

static void graphs()
{
    cudaStream_t stream, side;
    cudaEvent_t event;
    cudaGraph_t graph, other;
    cudaGraphExec_t executable;
    int calls = 0, *host, *scratch;
    size_t count = 0;
    OK(cudaMallocHost(&host, 4));
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&side));
    OK(cudaEventCreate(&event));

    *host = 0;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&scratch, 4, stream));
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    LAUNCH(0, plain<<<1, 32, 0, side>>>(nullptr, 3));
    OK(cudaMemsetAsync(scratch, 2, 4, side));
    OK(cudaEventRecord(event, side));
    OK(cudaLaunchHostFunc(stream, count_call, &calls));
    OK(cudaStreamWaitEvent(stream, event));
    OK(cudaMemcpyAsync(host, scratch, 4, cudaMemcpyDeviceToHost, stream));
    OK(cudaFreeAsync(scratch, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetNodes(graph, nullptr, &count));
    HOLDS(count == 6 && calls == 0 && *host == 0);
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    HOLDS(calls == 2 && *host == 0x02020202);
    OK(cudaGraphExecDestroy(executable));

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT(900, cudaMalloc(&scratch, 4));
    EXPECT(901, cudaStreamEndCapture(stream, &graph));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(event, stream));
    OK(cudaStreamWaitEvent(side, event));
    OK(cudaLaunchHostFunc(side, count_call, &calls));
    EXPECT(904, cudaStreamEndCapture(stream, &graph));

    int *nowhere = nullptr, value = 5;
    void *arguments[] = {&nowhere, &value};
    cudaKernelNodeParams good = {(void *)plain, 1, 32, 0, arguments, nullptr}, bad = good, held;
    bad.blockDim = 2048;
    cudaGraphNode_t node, child;
    cudaGraphExecUpdateResultInfo outcome;
    OK(cudaGraphCreate(&graph, 0));
    EXPECT(1, cudaGraphAddKernelNode(&node, graph, nullptr, 0, &bad));
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &good));
    value = 6;
    OK(cudaGraphKernelNodeGetParams(node, &held));
    HOLDS(held.func == (void *)plain && *(int *)held.kernelParams[1] == 5);
    EXPECT(1, cudaGraphKernelNodeSetParams(node, &bad));
    OK(cudaGraphInstantiate(&executable, graph));
    EXPECT(1, cudaGraphExecKernelNodeSetParams(executable, node, &bad));
    OK(cudaGraphExecKernelNodeSetParams(executable, node, &good));
    OK(cudaGraphClone(&other, graph));
    OK(cudaGraphExecUpdate(executable, other, &outcome));
    OK(cudaGraphAddChildGraphNode(&child, other, nullptr, 0, graph));
    EXPECT(910, cudaGraphExecUpdate(executable, other, &outcome));
    EXPECT(cudaGraphExecUpdateErrorTopologyChanged, outcome.result);
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(other));
    bad = {(void *)hungry, 1, 1024, 0, arguments, nullptr};
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &bad));
    EXPECT(701, cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphDestroy(graph));
    cudaGetLastError();
}

// Every thread works on every device, and all start at once.
static void threads()
{
    int failures[4] = {}, count = 0;
    std::thread workers[4];
    for (int i = 0; i < 4; i++)
        workers[i] = std::thread([&failed = failures[i]] {
            int devices = 0, seen = -1, *memory = nullptr;
            failed += cudaGetDeviceCount(&devices) != 0;
            for (int turn = 0; turn < 200 && devices; turn++) {
                failed += cudaSetDevice(turn % devices) || cudaMalloc(&memory, 4 << turn % 16);
                plain<<<1, 32, 0, cudaStreamPerThread>>>(memory, turn);
                failed += cudaGetLastError() || cudaFree(memory) || cudaGetDevice(&seen) ||
                          seen != turn % devices;
            }
        });
    for (int i = 0; i < 4; i++) {
        workers[i].join();
        count += failures[i];
    }
    EXPECT(0, count);
}

// What one launch on each device returns.
static void each_device()
{
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    printf("%s\n", cudaGetErrorName(status));
    for (int i = 0; i < count; i++) {
        cudaSetDevice(i);
        bounded<<<1, 1>>>();
        printf("%s\n", cudaGetErrorString(cudaGetLastError()));
    }
}

int main(int count, char **words)
{
    const struct {
        const char *name;
        void (*run)();
    } parts[] = {{"device", device},   {"launches", launches}, {"memory", memory},
                 {"streams", streams}, {"graphs", graphs},     {"threads", threads},
                 {"each", each_device}};
    for (int i = 1; i < count; i++)
        for (const auto &part : parts)
            if (strcmp(part.name, words[i]) == 0)
                part.run();
    puts("done");
}
