// A user's own stand-ins for the kernels of newer.cu: one that fits, and two that must be refused.
extern "C" {

__global__ void own_pair(float *out)
{
    atomicAdd(out, 10);
    atomicAdd(out + 1, 20);
}

__global__ void wrong_layout(float *out, int more)
{
    *out = static_cast<float>(more);
}
}

#ifdef WITH_VARIABLE
__device__ int offset;

extern "C" __global__ void add_offset(float *out)
{
    *out = static_cast<float>(offset);
}
#endif
