// Bad calls at known lines. tests/process/test_call_sites.py finds them by their comments.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

__global__ void plain(float *data)
{
    data[threadIdx.x] = 1;
}

namespace ops
{
template <int Width>
static __global__ void templated(float *data)
{
    data[threadIdx.x] = Width;
}
} // namespace ops

static volatile int calls; // keeps the launches from being tail calls

// Named like the runtime's own functions, as people do.
__attribute__((noinline)) void cudaRender(unsigned rows)
{
    plain<<<dim3(1, rows), 32>>>(nullptr); // plain
    calls = calls + 1;
}

extern "C" __attribute__((noinline)) int forward(unsigned rows)
{
    cudaRender(rows);                                  // caller
    ops::templated<8><<<dim3(1, rows), 32>>>(nullptr); // templated
    float *data = nullptr;
    const cudaError_t status = cudaMalloc(&data, static_cast<size_t>(-8)); // allocation
    calls = calls + 1;
    return status;
}

int main(int count, char **arguments)
{
    const long rows = count > 1 ? std::strtol(arguments[1], nullptr, 10) : 65536;
    std::printf("%d\n", forward(rows)); // main
}
