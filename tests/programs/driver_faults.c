/*
 * Breaks limits through the driver API, and prints each status.
 * Usage: driver_faults MODULE linked|dlsym|resolver-v1|resolver|per-thread [SCENARIO]
 */
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define SAY(call) printf("%s %d\n", #call, (int)(call))

static PFN_cuLaunchKernel_v4000 launch;
static CUmodule module;
static void *nothing;
static void *arguments[] = {&nothing};

static PFN_cuLaunchKernel_v4000 find_launch(const char *way)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    void *found = NULL;
    if (strcmp(way, "linked") == 0)
        return cuLaunchKernel;
    if (strcmp(way, "dlsym") == 0)
        return dlsym(driver, "cuLaunchKernel");
    if (strcmp(way, "resolver-v1") == 0) {
        const PFN_cuGetProcAddress_v11030 resolve = dlsym(driver, "cuGetProcAddress");
        resolve("cuLaunchKernel", &found, 11030, 0);
        return found;
    }
    /* As the runtime does: the resolver is asked for itself first, and before cuInit. */
    PFN_cuGetProcAddress_v12000 resolve = dlsym(driver, "cuGetProcAddress_v2");
    resolve("cuGetProcAddress", (void **)&resolve, 12000, 0, NULL);
    resolve("cuLaunchKernel", &found, 12000,
            strcmp(way, "per-thread") == 0 ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0,
            NULL);
    return found;
}

static CUfunction kernel(const char *name)
{
    CUfunction function = NULL;
    cuModuleGetFunction(&function, module, name);
    return function;
}

static CUresult run(const char *name, unsigned grid_y, unsigned block, unsigned shared)
{
    return launch(kernel(name), 1, grid_y, 1, block, 1, 1, shared, NULL, arguments, NULL);
}

static CUresult create(size_t size, CUmemGenericAllocationHandle *handle)
{
    const CUmemAllocationProp where = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    return cuMemCreate(handle, size, &where, 0);
}

static void break_limits(void)
{
    CUdeviceptr block;
    CUmemGenericAllocationHandle handle;
    SAY(run("plain", 1, 32, 0));
    SAY(run("plain", 0, 32, 0));
    SAY(run("plain", 65536, 32, 0));
    SAY(run("plain", 1, 1025, 0));
    SAY(run("bounded", 1, 129, 0));
    SAY(run("hungry", 1, 512, 0));
    SAY(run("dynamic_tile", 1, 32, 55296));
    SAY(run("mixed_tile", 1, 32, 300000));
    SAY(cuLaunchCooperativeKernel(kernel("plain"), 100000, 1, 1, 32, 1, 1, 0, NULL, arguments));
    SAY(launch(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    SAY(cuMemAlloc(&block, (size_t)-4));
    SAY(cuCtxSetCurrent(NULL));
    SAY(create((size_t)1 << 40, &handle));
}

/* 3 GiB at a time, three times over: each is gone before the next, if tracking is right. */
static void come_and_go(void)
{
    const size_t size = (size_t)3 << 30;
    CUmemGenericAllocationHandle handle;
    CUdeviceptr range, block;
    CUcontext context;
    SAY(cuMemAddressReserve(&range, size, 0, 0, 0));
    SAY(create(size, &handle));
    SAY(cuMemMap(range, size, 0, handle, 0));
    SAY(cuMemRelease(handle));
    SAY(cuMemUnmap(range, size));
    SAY(cuCtxCreate(&context, NULL, 0, 0));
    SAY(cuMemAlloc(&block, size));
    SAY(cuCtxDestroy(context));
    SAY(cuMemAlloc(&block, size));
}

/* Memory that is released but still mapped stays live. */
static void stay_mapped(void)
{
    const size_t size = (size_t)3 << 30;
    CUmemGenericAllocationHandle handle;
    CUdeviceptr range, block;
    SAY(cuMemAddressReserve(&range, size, 0, 0, 0));
    SAY(create(size, &handle));
    SAY(cuMemMap(range, size, 0, handle, 0));
    SAY(cuMemRelease(handle));
    SAY(cuMemAlloc(&block, size));
}

/* A new module may get the handles of the one before it, for other kernels. */
static void reload(const char *path)
{
    for (int i = 0; i < 20; i++) {
        SAY(run(i % 2 ? "bounded" : "plain", 1, 256, 0));
        cuCtxSynchronize();
        cuModuleUnload(module);
        cuModuleLoad(&module, path);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    const char *scenario = argc > 3 ? argv[3] : "";
    launch = find_launch(argv[2]);
    CUcontext context;
    const CUresult started = cuInit(0);
    SAY(started);
    if (started != CUDA_SUCCESS)
        return 0;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    const CUresult loaded = cuModuleLoad(&module, argv[1]);
    SAY(loaded);
    if (loaded != CUDA_SUCCESS)
        return 0;
    if (strcmp(scenario, "come-and-go") == 0)
        come_and_go();
    else if (strcmp(scenario, "stay-mapped") == 0)
        stay_mapped();
    else if (strcmp(scenario, "reload") == 0)
        reload(argv[1]);
    else if (strcmp(scenario, "once") == 0)
        SAY(run("plain", 1, 32, 0));
    else
        break_limits();
    return 0;
}
