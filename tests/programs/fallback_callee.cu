// The other half of fallback_caller.cu.
__device__ float step;

__device__ void add_pair(float2 *total)
{
    atomicAdd(total, make_float2(1, step));
}

__device__ unsigned rank_in_cluster()
{
    return __clusterRelativeBlockRank();
}
