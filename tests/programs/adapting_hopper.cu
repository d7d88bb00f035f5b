// The part of adapting.cu that is built for one architecture.
__global__ void hopper_only(int *out)
{
    if (out)
        *out = 90;
}

void launch_hopper_only()
{
    hopper_only<<<1, 32>>>(nullptr);
}
