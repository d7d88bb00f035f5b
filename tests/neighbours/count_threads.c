/*
 * Usage: count_threads GRID BLOCK
 * Launches that shape twice in each form. Prints each status, and how many threads have run so far.
 */
#include <stdlib.h>

#include "tests/neighbours/must.h"

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry count(.param .u64 p) {\n"
                          "  .reg .u64 a; ld.param.u64 a, [p]; red.add.u32 [a], 1; ret; }\n";

static CUdeviceptr counter;

static void print(CUresult status)
{
    unsigned threads;
    MUST(cuMemcpyDtoH(&threads, counter, sizeof threads));
    printf("launch %d\nthreads %u\n", status, threads);
}

int main(int argc, char **argv)
{
    must(argc == 3, "usage");
    const unsigned grid = (unsigned)strtoul(argv[1], NULL, 10);
    const unsigned block = (unsigned)strtoul(argv[2], NULL, 10);
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    MUST(cuModuleLoadData(&module, ptx));
    MUST(cuModuleGetFunction(&kernel, module, "count"));
    MUST(cuMemAlloc(&counter, sizeof(unsigned)));
    MUST(cuMemsetD32(counter, 0, 1));
    void *arguments[] = {&counter};
    const CUlaunchConfig config = {grid, 1, 1, block, 1, 1, .numAttrs = 0};
    for (int round = 0; round < 2; round++) {
        print(cuLaunchKernel(kernel, grid, 1, 1, block, 1, 1, 0, NULL, arguments, NULL));
        print(cuLaunchKernelEx(&config, kernel, arguments, NULL));
        print(cuLaunchCooperativeKernel(kernel, grid, 1, 1, block, 1, 1, 0, NULL, arguments));
    }
    return 0;
}
