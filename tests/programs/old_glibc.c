/* One bad launch, from a program that the packaging tests build against an old glibc. */
#include <cuda.h>
#include <gnu/libc-version.h>
#include <stdio.h>

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n.entry idle() { ret; }\n";

int main(void)
{
    CUcontext context;
    CUmodule module;
    CUfunction function;
    if (cuInit(0) || cuCtxCreate(&context, NULL, 0, 0) || cuModuleLoadData(&module, ptx) ||
        cuModuleGetFunction(&function, module, "idle"))
        return 1;
    const CUresult status = cuLaunchKernel(function, 1, 65536, 1, 32, 1, 1, 0, NULL, NULL, NULL);
    printf("glibc %s: %d\n", gnu_get_libc_version(), status);
    return 0;
}
