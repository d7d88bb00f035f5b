/* A kernel that works only on compute capability 7.5. Elsewhere it prints a value and stops. */
#include <cstdio>

__global__ void only_turing(int *p)
{
#if __CUDA_ARCH__ == 750
    *p = 1;
#else
    printf("no code for %p\n", p);
    __brkpt();
#endif
}

int main()
{
    only_turing<<<1, 1>>>(nullptr);
}
