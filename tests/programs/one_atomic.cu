// An executable for `cuvet lower` to read. It is never run.
__global__ void add(float2 *sum)
{
    atomicAdd(sum, make_float2(1, 2));
}

int main()
{
    add<<<1, 1>>>(nullptr);
}
