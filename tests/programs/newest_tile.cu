// A kernel whose only code is Tile IR, which the driver compiles.
#include <cstdio>
#include <cuda_tile.h>

__tile_global__ void clear(int *out)
{
    *out = 0;
}

int main()
{
    int *out;
    cudaMalloc(&out, sizeof *out);
    clear<<<1, 1>>>(out);
    printf("launch %d\n", cudaGetLastError());
}
