/*
 * Loads CUDA on demand, into exported variables that have the functions' own names. With USER, it
 * is another library that only reads them.
 */
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

extern int (*cuInit)(unsigned flags);
extern int (*cuDevicePrimaryCtxRetain)(void **context, int device);
extern int (*cuCtxSetCurrent)(void *context);
extern int (*cuMemAlloc_v2)(uint64_t *block, size_t size);
extern int (*cudaMalloc)(void **block, size_t size);
int load_cuda(void);

#ifndef USER
__typeof__(cuInit) cuInit;
__typeof__(cuDevicePrimaryCtxRetain) cuDevicePrimaryCtxRetain;
__typeof__(cuCtxSetCurrent) cuCtxSetCurrent;
__typeof__(cuMemAlloc_v2) cuMemAlloc_v2;
__typeof__(cudaMalloc) cudaMalloc;

int driver_is_loaded(void)
{
    return cuInit != NULL;
}

int load_cuda(void)
{
    static const struct {
        const char *name;
        void *variable;
    } table[] = {{"cuDevicePrimaryCtxRetain", &cuDevicePrimaryCtxRetain},
                 {"cuCtxSetCurrent", &cuCtxSetCurrent},
                 {"cuMemAlloc_v2", &cuMemAlloc_v2}};
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    cudaMalloc = dlsym(driver, "cudaMalloc"); /* which the driver lacks */
    cuInit = dlsym(driver, "cuInit");
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        *(void **)table[i].variable = dlsym(driver, table[i].name);
    return cuInit && !cudaMalloc;
}
#endif

int plugin(void)
{
    void *context = NULL;
    uint64_t block;
    if (!load_cuda() || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
        cuCtxSetCurrent(context))
        return -1;
    return cuMemAlloc_v2(&block, SIZE_MAX - 3);
}
