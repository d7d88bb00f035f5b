// Prints the device memory in use, in MiB, after each thing that makes a driver take some.
#include <cstdio>

__global__ void idle()
{
}

__global__ void deep(int *out, int index)
{
    volatile int table[2048];
    for (int i = 0; i < 2048; i++)
        table[i] = i;
    *out = table[index];
}

static void show(const char *step)
{
    size_t available = 0, total = 0;
    cudaDeviceSynchronize();
    cudaMemGetInfo(&available, &total);
    printf("%s %zu\n", step, (total - available) >> 20);
}

int main()
{
    int *memory = nullptr;
    show("context");
    idle<<<1, 1>>>();
    show("kernel");
    for (int i = 0; i < 100; i++)
        cudaMalloc(&memory, (2 << 20) + 1);
    show("allocations");
    cudaDeviceSetLimit(cudaLimitStackSize, 4096);
    show("stack-limit");
    deep<<<1, 1>>>(memory, 1);
    show("large-frame");
    cudaDeviceReset();
    show("reset");
}
