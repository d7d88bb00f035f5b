// The first call that needs the module names no kernel. The argument says which call that is.
#include <cstdio>
#include <cstring>

__constant__ float weights[4];
__global__ void first(float *out)
{
    *out = weights[0];
}
__global__ void second(float *out)
{
    *out = weights[1];
}

int main(int, char **argv)
{
    float values[4] = {};
    void *address;
    printf("use %d\n", !strcmp(argv[1], "to") ? cudaMemcpyToSymbol(weights, values, sizeof values)
                       : !strcmp(argv[1], "from")
                           ? cudaMemcpyFromSymbol(values, weights, sizeof values)
                           : cudaGetSymbolAddress(&address, weights));
    first<<<1, 1>>>(nullptr);
    second<<<1, 1>>>(nullptr);
    printf("launch %d\n", cudaGetLastError());
}
