// Prints what cuda_occupancy.h computes, for each line of "MAJOR MINOR THREADS_PER_SM
// REGISTERS_PER_BLOCK SHARED_PER_SM SHARED_OPT_IN SHARED_RESERVED THREADS REGISTERS SHARED".
#include <cuda_occupancy.h>
#include <iostream>

int main()
{
    cudaOccDeviceProp device;
    device.maxThreadsPerBlock = 1024;
    device.regsPerMultiprocessor = 65536;
    device.warpSize = 32;
    device.sharedMemPerBlock = 49152;
    device.numSms = 1;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    const cudaOccDeviceState state;
    int threads;
    size_t shared;
    while (std::cin >> device.computeMajor >> device.computeMinor >>
           device.maxThreadsPerMultiprocessor >> device.regsPerBlock >>
           device.sharedMemPerMultiprocessor >> device.sharedMemPerBlockOptin >>
           device.reservedSharedMemPerBlock >> threads >> kernel.numRegs >> shared) {
        kernel.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;
        cudaOccResult result;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads,
                                                    shared) != CUDA_OCC_SUCCESS)
            return 1;
        std::cout << result.activeBlocksPerMultiprocessor << '\n';
    }
    return 0;
}
