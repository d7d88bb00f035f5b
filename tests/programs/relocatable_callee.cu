// The other half of relocatable.cu.
__device__ int base = 40;

__device__ int answer()
{
    return base + 2;
}

// Both halves have a copy of this kernel, and the link keeps one.
template <int>
__global__ void shared_by_both()
{
}
template __global__ void shared_by_both<0>();
