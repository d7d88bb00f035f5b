/*
 * A driver with odd habits: its cuInit forks, and finds its own inner half through dlsym, as WSL's
 * does. It also knows a CUDA 14 form of the launch.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef INNER
int cuInit(unsigned flags)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    return (int)flags;
}
#else
int cuInit(unsigned flags)
{
    int (*const inner)(unsigned) = dlsym(dlopen("libodd_inner.so", RTLD_LAZY), "cuInit");
    return inner(flags);
}

int cuLaunchKernel(void)
{
    return puts("legacy stream") < 0;
}

int cuLaunchKernel_ptsz(void)
{
    return puts("per-thread stream") < 0;
}

static int future_launch(void)
{
    return puts("future form") < 0;
}

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *result)
{
    if (!found || strcmp(name, "cuLaunchKernel") != 0)
        return 1;
    if (result)
        *result = 0;
    *found = version >= 14000 ? future_launch : flags == 2 ? cuLaunchKernel_ptsz : cuLaunchKernel;
    return 0;
}
#endif
