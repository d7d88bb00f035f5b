/* A plug-in linked to the driver, which a deep binding takes past any preload. */
#include <cuda.h>

int plugin(void)
{
    CUcontext context;
    CUdeviceptr block;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    return (int)cuMemAlloc(&block, 4096);
}
