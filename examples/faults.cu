// A small pipeline that checks no error, and prints a wrong answer without a word of warning.
// It works for short inputs; this one is long enough to break four limits.
#include <cstdio>
#include <vector>

template <int Width>
__global__ void scale_rows(float *rows, float factor)
{
    rows[blockIdx.y * Width + threadIdx.x] *= factor;
}

__global__ void smooth(float *values, int count)
{
    extern __shared__ float tile[];
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        tile[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x + 1; i < count; i += blockDim.x)
        values[i] = (tile[i - 1] + tile[i]) / 2;
}

__global__ void count_positive(const float *values, int *hits)
{
    if (values[threadIdx.x] > 0)
        atomicAdd_system(hits, 1);
}

int main()
{
    constexpr int width = 256;
    constexpr int rows = 65536;
    constexpr int window = 13824;
    const std::vector<float> ones(size_t{rows} * width, 1);
    float *values, *history;
    int *hits;
    cudaMalloc(&values, ones.size() * sizeof(float));
    cudaMemcpy(values, ones.data(), ones.size() * sizeof(float), cudaMemcpyHostToDevice);
    cudaMallocHost(&hits, sizeof *hits);

    const int history_bytes = static_cast<int>(ones.size() * sizeof(float) * 48);
    cudaMalloc(&history, history_bytes);
    scale_rows<width><<<dim3(1, rows), width>>>(values, 2);
    smooth<<<1, 256, window * sizeof(float)>>>(values, window);
    count_positive<<<1, width>>>(values, hits);

    float first = 0;
    cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
    printf("first value: %g (expected 2)\n", first);
    return 0;
}
