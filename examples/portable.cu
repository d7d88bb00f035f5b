// A solver that was written on an A100, and adapts to other GPUs, though not well enough.
#include <cstdio>
#include <cstdlib>

__global__ void relax(float *cells, int tile_size)
{
    extern __shared__ float tile[];
    float *ours = cells + size_t{blockIdx.x} * tile_size;
    for (int i = threadIdx.x; i < tile_size; i += blockDim.x)
        tile[i] = ours[i];
    __syncthreads();
    for (int i = threadIdx.x + 1; i < tile_size; i += blockDim.x)
        ours[i] = (tile[i - 1] + tile[i]) / 2;
}

static void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    exit(1);
}

int main()
{
    constexpr size_t field_bytes = size_t{4} << 30;
    float *fields[4];
    for (float *&field : fields)
        check(cudaMalloc(&field, field_bytes));

    // Not every GPU since Ampere has an A100's shared memory.
    int major = 0;
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    const int tile_bytes = (major >= 8 ? 128 : 32) << 10;
    check(cudaFuncSetAttribute(relax, cudaFuncAttributeMaxDynamicSharedMemorySize, tile_bytes));
    for (float *field : fields)
        relax<<<field_bytes / tile_bytes, 256, tile_bytes>>>(field, tile_bytes / sizeof(float));
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    return 0;
}
