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

// In a module of its own. The kernel never makes the call.
const char *const printing = R"(.version 7.0
.target sm_75
.address_size 64
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.entry print(.param .u64 format) {
    .reg .u64 text; .reg .u32 result; .reg .pred is_null;
    ld.param.u64 text, [format];
    setp.eq.u64 is_null, text, 0;
    @is_null ret;
    call (result), vprintf, (text, text);
    ret;
})";

static void launch_printing()
{
    cudaLibrary_t library = nullptr;
    cudaKernel_t kernel = nullptr;
    const char *format = nullptr;
    void *arguments[] = {&format};
    cudaLibraryLoadData(&library, printing, nullptr, nullptr, 0, nullptr, nullptr, 0);
    cudaLibraryGetKernel(&kernel, library, "print");
    cudaLaunchKernel(kernel, 1, 1, arguments, 0, nullptr);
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
    launch_printing();
    show("printf");
    cudaStream_t streams[128];
    for (cudaStream_t &stream : streams)
        cudaStreamCreate(&stream);
    show("streams");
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
