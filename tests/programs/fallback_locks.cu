// Two modules whose kernels exchange one 128-bit word at the same time. This file is compiled once
// for each. No value may be lost or handed out twice, so what comes out adds up to what went in.
#include <cstdio>

using Count = unsigned long long;

struct alignas(16) Word {
    Count low, high;
};

struct Shared {
    Word word;
    Count put, taken;
};

__global__ void first(Shared *shared);
__global__ void second(Shared *shared);

static __device__ Count exchange(Word *word, Count value)
{
    asm volatile("{ .reg .b128 q; mov.b128 q, {%0, %0}; atom.exch.b128 q, [%1], q;"
                 "mov.b128 {%0, _}, q; }"
                 : "+l"(value)
                 : "l"(word)
                 : "memory");
    return value;
}

__global__ void KERNEL(Shared *shared)
{
    Count put = 0, taken = 0, value = clock64() + threadIdx.x + Count{blockIdx.x} * blockDim.x;
    for (int i = 0; i < 100; i++) {
        value = value * 6364136223846793005ULL + 1;
        put += value;
        taken += exchange(&shared->word, value);
    }
    atomicAdd(&shared->put, put);
    atomicAdd(&shared->taken, taken);
}

#ifdef WITH_MAIN
static void launch_both(Shared *shared, const cudaStream_t (&streams)[2], cudaEvent_t event)
{
    cudaEventRecord(event, streams[0]);
    cudaStreamWaitEvent(streams[1], event);
    first<<<4, 32, 0, streams[0]>>>(shared);
    second<<<4, 32, 0, streams[1]>>>(shared);
    cudaEventRecord(event, streams[1]);
    cudaStreamWaitEvent(streams[0], event);
}

static void contend(bool as_graph)
{
    Shared *shared = nullptr, result{};
    cudaStream_t streams[2] = {};
    cudaEvent_t event = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaMalloc(&shared, sizeof *shared);
    cudaMemset(shared, 0, sizeof *shared);
    cudaEventCreate(&event);
    for (cudaStream_t &stream : streams)
        cudaStreamCreate(&stream);
    if (as_graph) {
        cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
        launch_both(shared, streams, event);
        cudaStreamEndCapture(streams[0], &graph);
        cudaGraphInstantiate(&ready, graph);
    }
    for (int round = 0; round < 3; round++) {
        if (as_graph)
            cudaGraphLaunch(ready, streams[0]);
        else
            launch_both(shared, streams, event);
    }
    cudaMemcpy(&result, shared, sizeof result, cudaMemcpyDeviceToHost);
    const bool adds_up = result.put && result.put == result.taken + result.word.low;
    std::printf("status %d, %s\n", cudaGetLastError(), adds_up ? "adds up" : "does not add up");
}

int main()
{
    contend(false);
    cudaDeviceReset();
    contend(true);
}
#endif
