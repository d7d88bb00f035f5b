// Built for one architecture only. Runs three kernels, and prints each status and result.
#include <cooperative_groups.h>
#include <cstdio>

__device__ int offset = 40;

extern "C" {

__global__ void add_pair(float *out)
{
#if __CUDA_ARCH__ >= 900
    atomicAdd(reinterpret_cast<float2 *>(out), make_float2(1, 2));
#else
    atomicAdd(out, 1);
    atomicAdd(out + 1, 2);
#endif
}

__global__ void add_offset(float *out)
{
    out[0] = static_cast<float>(offset + 2);
}

__global__ void use_cluster(float *out)
{
#if __CUDA_ARCH__ >= 900
    cooperative_groups::this_cluster().sync();
#endif
    out[0] = 5;
}
}

int main()
{
    float *out;
    cudaMalloc(&out, 2 * sizeof *out);
    for (const auto kernel : {add_pair, use_cluster, add_offset}) {
        float result[2] = {};
        cudaMemset(out, 0, sizeof result);
        kernel<<<1, 64>>>(out);
        const cudaError_t status = cudaGetLastError();
        cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
        printf("%d %g %g\n", status, result[0], result[1]);
    }
    return 0;
}
