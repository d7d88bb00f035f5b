// Built for sm_120 alone, so that any other GPU refuses it with "no kernel image is available":
//
//   nvcc -arch=sm_120 fallback.cu -o fallback
//   cuvet run --fallback auto -- ./fallback
//
// It fills a histogram with atomics on float2, bf16 and double, from a stream and then a graph.
#include <cstdio>
#include <cstdlib>
#include <cuda_bf16.h>

constexpr int BINS = 16, BLOCKS = 4, THREADS = 256, RUNS = 3;

struct histogram {
    float2 moments[BINS];
    __nv_bfloat16 counts[BINS];
};

__constant__ float weights[2];
__device__ double total = 0.5;

__global__ void fill(histogram *out)
{
    const int bin = threadIdx.x % BINS;
    atomicAdd(&out->moments[bin], make_float2(weights[0], weights[1] * bin));
    atomicAdd(&out->counts[bin], __float2bfloat16(1));
    atomicAdd(&total, 0.25);
}

static void check(cudaError_t status, const char *what)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "%s: %s (error %d)\n", what, cudaGetErrorString(status), status);
        std::exit(1);
    }
}

int main()
{
    const float given[2] = {0.5f, 2};
    histogram *on_device, result;
    cudaStream_t stream;
    check(cudaStreamCreate(&stream), "create a stream");
    check(cudaMalloc(&on_device, sizeof result), "allocate");
    check(cudaMemsetAsync(on_device, 0, sizeof result, stream), "clear");
    check(cudaMemcpyToSymbolAsync(weights, given, sizeof given, 0, cudaMemcpyHostToDevice, stream),
          "set the weights");

    fill<<<BLOCKS, THREADS, 0, stream>>>(on_device);
    check(cudaGetLastError(), "launch");

    cudaGraph_t graph;
    cudaGraphExec_t ready;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin a capture");
    fill<<<BLOCKS, THREADS, 0, stream>>>(on_device);
    check(cudaStreamEndCapture(stream, &graph), "end the capture");
    check(cudaGraphInstantiate(&ready, graph, 0), "instantiate the graph");
    for (int run = 1; run < RUNS; run++)
        check(cudaGraphLaunch(ready, stream), "launch the graph");
    check(cudaStreamSynchronize(stream), "run");

    double sum;
    check(cudaMemcpy(&result, on_device, sizeof result, cudaMemcpyDeviceToHost), "read the bins");
    check(cudaMemcpyFromSymbol(&sum, total, sizeof sum), "read the total");

    // Every sum is exact in its type, whatever the order: bf16 counts as far as 256.
    const int each = RUNS * BLOCKS * THREADS / BINS;
    bool right = sum == 0.5 + 0.25 * each * BINS;
    for (int bin = 0; bin < BINS; bin++)
        right = right && __bfloat162float(result.counts[bin]) == each &&
                result.moments[bin].x == given[0] * each &&
                result.moments[bin].y == given[1] * bin * each;
    std::printf("%g in the last bin, total %g: %s\n", __bfloat162float(result.counts[BINS - 1]),
                sum, right ? "right" : "WRONG");
    return !right;
}
