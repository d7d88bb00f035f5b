/* A plug-in that defines CUDA's names itself, as those do that load CUDA on demand. */

int cuInit(unsigned flags)
{
    return 40 + (int)flags;
}

int cudaSetDevice(int device)
{
    return device;
}

int plugin(void)
{
    return cuInit(0) + cudaSetDevice(2);
}
