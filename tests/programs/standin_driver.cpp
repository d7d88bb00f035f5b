// Tours the driver API. Prints nothing that depends on a kernel having run.
// Usage: standin_driver_api PART...
#include <cuda.h>
#include <cudaTypedefs.h>
#include <fstream>
#include <malloc.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "tests/programs/standin_check.h"

static const char ptx[] = R"(
.version 7.0
.target sm_52
.address_size 64
.visible .global .align 4 .u32 answer = 42;
.visible .entry idle(.param .u8 flag, .param .u64 pointer) .maxntid 64, 1, 1 { ret; }
)";

static const char future_ptx[] = ".version 8.7\n.target sm_120a\n.address_size 64\n"
                                 ".visible .entry idle() { ret; }\n";

static CUresult launch(void *handle, unsigned int threads)
{
    long long zero = 0;
    void *arguments[] = {&zero, &zero};
    return cuLaunchKernel((CUfunction)handle, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments,
                          nullptr);
}

static void contexts()
{
    CUcontext first, second, current;
    CUdeviceptr memory;
    CUmodule module;
    CUfunction function;
    OK(cuCtxPopCurrent(&first));
    EXPECT(201, cuMemAlloc(&memory, 4));
    OK(cuCtxPushCurrent(first));
    EXPECT(1, cuMemAlloc(&memory, 0));
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&function, module, "idle"));
    OK(cuCtxCreate(&second, nullptr, 0, 0));
    EXPECT(400, launch(function, 32));
    OK(cuMemAlloc(&memory, 4));
    OK(cuPointerGetAttribute(&current, CU_POINTER_ATTRIBUTE_CONTEXT, memory));
    HOLDS(current == second);
    OK(cuCtxDestroy(second));
    OK(cuCtxGetCurrent(&current));
    HOLDS(current == first);
    EXPECT(1, cuPointerGetAttribute(&current, CU_POINTER_ATTRIBUTE_CONTEXT, memory));
    OK(launch(function, 32));

    int status = 0;
    fflush(stdout);
    if (fork() == 0)
        _exit(cuMemAlloc(&memory, 4));
    wait(&status);
    EXPECT(3, WEXITSTATUS(status));
}

static void code()
{
    CUlibrary library;
    CUmodule module;
    CUkernel kernel;
    CUfunction function;
    CUdeviceptr variable;
    const char *name = "";
    size_t offset = 0, size = 0;
    int value = 0;
    EXPECT(301, cuModuleLoad(&module, "no such file"));
    EXPECT(218, cuModuleLoadData(&module, future_ptx));
    OK(cuLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
    EXPECT(500, cuLibraryGetKernel(&kernel, library, "missing"));
    OK(cuLibraryGetKernel(&kernel, library, "idle"));
    OK(cuKernelGetFunction(&function, kernel));
    OK(cuFuncGetName(&name, function));
    HOLDS(strcmp(name, "idle") == 0);
    OK(cuKernelGetParamInfo(kernel, 1, &offset, &size));
    HOLDS(offset == 8 && size == 8);
    EXPECT(1, cuFuncGetParamInfo(function, 2, &offset, &size));
    OK(launch(kernel, 64));
    OK(launch(function, 64));
    EXPECT(1, launch(kernel, 65));
    EXPECT(400, cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, (CUfunction)kernel));
    EXPECT(400, cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, (CUkernel)function, 0));

    const CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    OK(cuKernelSetAttribute(limit, 100, kernel, 0));
    OK(cuFuncGetAttribute(&value, limit, function));
    EXPECT(100, value);
    OK(cuFuncSetAttribute(function, limit, 200));
    OK(cuKernelSetAttribute(limit, 300, kernel, 0));
    OK(cuFuncGetAttribute(&value, limit, function));
    EXPECT(200, value);

    OK(cuLibraryGetGlobal(&variable, &size, library, "answer"));
    EXPECT(4, size);
    OK(cuMemcpyDtoH(&value, variable, 4));
    EXPECT(42, value);
    OK(cuLibraryUnload(library));

    void *legacy, *per_thread, *found;
    CUdriverProcAddressQueryResult outcome;
    OK(cuGetProcAddress("cuLaunchKernel", &legacy, 4000, 0, &outcome));
    OK(cuGetProcAddress("cuLaunchKernel", &per_thread, 7000, 2, &outcome));
    HOLDS(legacy && per_thread && legacy != per_thread);
    OK(cuGetProcAddress("cuMemGetInfo", &found, 12000, 0, &outcome));
    OK(((PFN_cuMemGetInfo_v3020)found)(&offset, &size));
    SHOW(size);
    cuGetProcAddress("cuLaunchKernelEx", &found, 11000, 0, &outcome);
    EXPECT(CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT, outcome);
    cuGetProcAddress("cuNothing", &found, 12000, 0, &outcome);
    EXPECT(CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, outcome);
}

static void mappings()
{
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr range;
    size_t granule = 0;
    short value = 0;
    OK(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    SHOW(granule);
    EXPECT(1, cuMemCreate(&handle, granule + 1, &properties, 0));
    EXPECT(2, cuMemCreate(&handle, 1ull << 40, &properties, 0));
    OK(cuMemCreate(&handle, granule, &properties, 0));
    OK(cuMemAddressReserve(&range, 2 * granule, 0, 0, 0));
    OK(cuMemMap(range, granule, 0, handle, 0));
    OK(cuMemMap(range + granule, granule, 0, handle, 0));
    OK(cuMemRelease(handle));
    OK(cuMemSetAccess(range, 2 * granule, &access, 1));
    OK(cuMemsetD16(range + granule - 2, 1234, 2));
    OK(cuMemcpyDtoH(&value, range, 2));
    EXPECT(1234, value);

    CUtensorMap map;
    const cuuint64_t sizes[] = {64, 64}, strides[] = {256};
    const cuuint32_t box[] = {16, 16}, steps[] = {1, 1};
    auto encode = [&](CUdeviceptr address) {
        return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, (void *)address,
                                      sizes, strides, box, steps, {}, {}, {}, {});
    };
    OK(encode(range));
    EXPECT(1, encode(range + 4));
    OK(cuMemUnmap(range, 2 * granule));
    OK(cuMemAddressFree(range, 2 * granule));
}

// The parts below hold only for the stand-in.

static void large()
{
    const size_t size = 30ull << 30;
    CUdeviceptr first, second, third;
    size_t available = 0, total = 0;
    size_t before = 0;
    OK(cuMemGetInfo(&before, &total));
    OK(cuMemAlloc(&first, size));
    OK(cuMemAlloc(&second, size));
    EXPECT(2, cuMemAlloc(&third, size));
    OK(cuMemsetD8(first, 0, size));
    OK(cuMemcpyDtoD(second, first, 512 << 20));
    OK(cuMemGetInfo(&available, &total));
    HOLDS(before - available == 2 * size);
    OK(cuMemFree(first));
    OK(cuMemAlloc(&third, size));
    // Not getrusage(), whose peak starts from that of the process that forked this one.
    std::ifstream status("/proc/self/status");
    long peak_kib = 0;
    for (std::string word; status >> word;) {
        if (word == "VmHWM:")
            status >> peak_kib;
    }
    HOLDS(peak_kib > 0 && peak_kib < 256L * 1024);
}

static int make_and_destroy_all()
{
    CUcontext context;
    CUlibrary library;
    CUmodule module;
    CUkernel kernel;
    CUdeviceptr memory;
    CUstream stream;
    CUgraph graph;
    CUgraphExec executable;
    return cuCtxCreate(&context, nullptr, 0, 0) || cuModuleLoadData(&module, ptx) ||
           cuModuleGetGlobal(&memory, nullptr, module, "answer") ||
           cuLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0) ||
           cuLibraryGetKernel(&kernel, library, "idle") || launch(kernel, 1) ||
           cuMemAlloc(&memory, 100) || cuStreamCreate(&stream, 0) ||
           cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) ||
           cuMemAllocAsync(&memory, 100, stream) || cuMemFreeAsync(memory, stream) ||
           cuStreamEndCapture(stream, &graph) || cuGraphInstantiate(&executable, graph, 0) ||
           cuGraphLaunch(executable, stream) || cuGraphDestroy(graph) ||
           cuGraphExecDestroy(executable) || cuCtxDestroy(context) || cuLibraryUnload(library);
}

static void churn()
{
    int failures = 0;
    size_t settled = 0;
    for (int i = 0; i < 5000; i++) {
        failures += make_and_destroy_all();
        if (i == 500)
            settled = mallinfo2().uordblks;
    }
    EXPECT(0, failures);
    HOLDS(mallinfo2().uordblks < settled + (32 << 10));
}

static void unmodelled()
{
    EXPECT(801, cuGraphicsUnregisterResource(nullptr));
    EXPECT(801, cuGraphicsUnregisterResource(nullptr));
}

int main(int count, char **words)
{
    const struct {
        const char *name;
        void (*run)();
    } parts[] = {{"contexts", contexts}, {"code", code},   {"mappings", mappings},
                 {"large", large},       {"churn", churn}, {"unmodelled", unmodelled}};
    CUcontext context;
    int devices;
    EXPECT(3, cuDeviceGetCount(&devices));
    OK(cuInit(0));
    OK(cuCtxCreate(&context, nullptr, 0, 0));
    for (int i = 1; i < count; i++)
        for (const auto &part : parts)
            if (strcmp(part.name, words[i]) == 0)
                part.run();
    puts("done");
}
