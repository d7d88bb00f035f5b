/* A program that has nothing to do with CUDA. Given an argument, it writes past a block's end. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    (void)argv;
    long sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 1000; i++)
        sum += i;
    volatile char *block = malloc(1);
    block[argc - 1] = 0;
    free((void *)block);
    printf("%ld\n", sum);
    return 0;
}
