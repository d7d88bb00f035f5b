// Hands kernels with atomics the kind of memory named on the command line, and prints the status.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda/atomic>

struct Counters {
    size_t count;
    int *hits;
};

extern "C" {

__global__ void count_system(int *hits, bool really)
{
    if (really)
        atomicAdd_system(hits, 1);
}

__global__ void count_in_struct(Counters counters, bool really)
{
    if (really)
        atomicAdd_system(counters.hits, 1);
}

__global__ void count_device(int *hits, bool really)
{
    if (really)
        atomicAdd(hits, 1);
}

__global__ void own_variable(int *out, bool really)
{
    if (!really)
        return;
    cuda::atomic<int, cuda::thread_scope_block> own(0);
    own.fetch_add(1);
    *out = own.load();
}

__global__ void float_loop(int *out, bool really)
{
    if (!really)
        return;
    float old = __int_as_float(*out), assumed;
    do {
        assumed = old;
        old = __int_as_float(atomicCAS(out, __float_as_int(assumed), __float_as_int(assumed + 1)));
    } while (assumed != old);
}

__global__ void newer_only(double *out, bool really)
{
#if __CUDA_ARCH__ >= 800
    if (really)
        out[threadIdx.x] = out[threadIdx.x] * out[0] + 1.5;
#else
    __trap();
#endif
}
}

static int *memory(const char *kind)
{
    void *block = nullptr;
    if (strcmp(kind, "pinned") == 0)
        cudaMallocHost(&block, 4096);
    else if (strcmp(kind, "managed") == 0)
        cudaMallocManaged(&block, 4096);
    else if (strcmp(kind, "pageable") == 0)
        block = malloc(4096);
    else
        cudaMalloc(&block, 4096);
    if (strcmp(kind, "peer") == 0)
        cudaSetDevice(1);
    return static_cast<int *>(block) + 10;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int *hits = memory(argv[2]);
    for (int i = 0; i < 2; i++) {
        if (strcmp(argv[1], "system") == 0)
            count_system<<<1, 32>>>(hits, false);
        else if (strcmp(argv[1], "struct") == 0)
            count_in_struct<<<1, 32>>>({1, hits}, false);
        else if (strcmp(argv[1], "device") == 0)
            count_device<<<1, 32>>>(hits, false);
        else if (strcmp(argv[1], "local") == 0)
            own_variable<<<1, 32>>>(hits, false);
        else if (strcmp(argv[1], "float-loop") == 0)
            float_loop<<<1, 32>>>(hits, false);
        else
            newer_only<<<1, 32>>>(nullptr, false);
        printf("launch %d\n", cudaGetLastError());
    }
    return cudaDeviceSynchronize();
}
