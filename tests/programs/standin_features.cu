// Conditional nodes, graph memory, user objects, the JIT linker and sharing between processes, with
// the answers that an H200 gives. Each argument names a part.
#include <cuda.h>
#include <cuda_runtime.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <string>

#include "standin_check.h"

__global__ void stop(cudaGraphConditionalHandle handle)
{
    cudaGraphSetConditional(handle, 0);
}

static cudaError_t add_conditional(cudaGraph_t graph, cudaGraphConditionalHandle handle,
                                   cudaGraphConditionalNodeType type, unsigned size,
                                   cudaGraph_t *body = nullptr)
{
    cudaGraphNodeParams work = {cudaGraphNodeTypeConditional};
    work.conditional = {handle, type, size};
    cudaGraphNode_t node;
    const cudaError_t status = cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &work);
    if (!status && body)
        *body = work.conditional.phGraph_out[size - 1];
    return status;
}

static cudaGraphConditionalHandle condition(cudaGraph_t graph)
{
    cudaGraphConditionalHandle handle = 0;
    OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
    return handle;
}

static void conditional()
{
    cudaGraph_t graph, body = nullptr, other;
    cudaGraphExec_t executable;
    cudaGraphNode_t node;
    cudaStream_t stream;
    int *flag, seen = 0;
    OK(cudaMalloc(&flag, sizeof *flag));
    OK(cudaStreamCreate(&stream));
    OK(cudaGraphCreate(&graph, 0));
    const cudaGraphConditionalHandle loop = condition(graph);
    EXPECT(1, add_conditional(graph, loop, cudaGraphCondTypeWhile, 2));
    EXPECT(1, add_conditional(graph, loop, cudaGraphCondTypeIf, 3));
    OK(add_conditional(graph, loop, cudaGraphCondTypeWhile, 1, &body));
    OK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                     cudaStreamCaptureModeRelaxed));
    stop<<<1, 1, 0, stream>>>(loop);
    OK(cudaMemsetAsync(flag, 1, sizeof *flag, stream));
    OK(cudaStreamEndCapture(stream, nullptr));
    OK(add_conditional(graph, condition(graph), cudaGraphCondTypeSwitch, 5));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaMemcpy(&seen, flag, sizeof seen, cudaMemcpyDeviceToHost));
    EXPECT(0x01010101, seen);
    OK(cudaGraphExecDestroy(executable));

    EXPECT(801, cudaGraphClone(&other, graph));
    OK(cudaGraphCreate(&other, 0));
    EXPECT(801, cudaGraphAddChildGraphNode(&node, other, nullptr, 0, graph));
    EXPECT(1, add_conditional(graph, loop, cudaGraphCondTypeIf, 1));
    OK(add_conditional(other, condition(other), cudaGraphCondTypeIf, 2, &body));
    const cudaHostNodeParams host = {[](void *) {}, nullptr};
    OK(cudaGraphAddHostNode(&node, body, nullptr, 0, &host));
    EXPECT(1, cudaGraphInstantiate(&executable, other, 0));
    OK(cudaGraphDestroy(other));
    OK(cudaGraphDestroy(graph));
}

static uint64_t mebibytes(cudaGraphMemAttributeType attribute)
{
    uint64_t value = 1;
    return cudaDeviceGetGraphMemAttribute(0, attribute, &value) ? 999 : value >> 20;
}

static void graph_memory()
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    void *memory;
    uint64_t zero = 0, one = 1;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&memory, 64 << 20, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    EXPECT(0, mebibytes(cudaGraphMemAttrUsedMemHigh));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(64, mebibytes(cudaGraphMemAttrUsedMemCurrent));
    OK(cudaDeviceGraphMemTrim(0));
    EXPECT(64, mebibytes(cudaGraphMemAttrReservedMemCurrent));
    OK(cudaFree(memory));
    EXPECT(64, mebibytes(cudaGraphMemAttrUsedMemCurrent));
    EXPECT(64, mebibytes(cudaGraphMemAttrReservedMemCurrent));
    OK(cudaDeviceGraphMemTrim(0));
    EXPECT(0, mebibytes(cudaGraphMemAttrUsedMemCurrent));
    EXPECT(0, mebibytes(cudaGraphMemAttrReservedMemCurrent));
    EXPECT(64, mebibytes(cudaGraphMemAttrReservedMemHigh));
    EXPECT(1, cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &zero));
    EXPECT(1, cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &one));
    OK(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &zero));
    EXPECT(0, mebibytes(cudaGraphMemAttrUsedMemHigh));
}

static std::atomic<int> destroyed;

// A driver runs destructors on a thread of its own.
static int destroyed_soon()
{
    usleep(200000);
    return destroyed;
}

static void user_objects()
{
    cudaGraph_t graph, clone;
    cudaUserObject_t object;
    const cudaHostFn_t destroy = [](void *) { destroyed++; };
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaUserObjectCreate(&object, &destroyed, destroy, 2, cudaUserObjectNoDestructorSync));
    OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    OK(cudaUserObjectRelease(object, 1));
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphDestroy(graph));
    EXPECT(0, destroyed_soon());
    OK(cudaGraphDestroy(clone));
    EXPECT(1, destroyed_soon());
}

static void values()
{
    cudaStream_t stream;
    uint64_t *words, from[2] = {5, 6}, seen[2] = {};
    OK(cudaStreamCreate(&stream));
    OK(cudaMalloc(&words, sizeof from));
    void *to[] = {words, words + 1};
    const void *sources[] = {from + 1, from};
    size_t sizes[] = {8, 8}, first = 0;
    cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderDuringApiCall};
    OK(cudaMemcpyBatchAsync(to, sources, sizes, 2, &order, &first, 1, stream));
    const CUdeviceptr address = reinterpret_cast<CUdeviceptr>(words);
    OK(cuStreamWriteValue64(stream, address + 8, 7ULL << 32 | 1, 0));
    OK(cuStreamWaitValue32(stream, address, 6, CU_STREAM_WAIT_VALUE_EQ));
    OK(cudaMemcpy(seen, words, sizeof seen, cudaMemcpyDeviceToHost));
    HOLDS(seen[0] == 6 && seen[1] == (7ULL << 32 | 1));
}

static const std::string header = ".version 7.0\n.target sm_75\n.address_size 64\n";

static CUresult add_ptx(CUlinkState link, std::string ptx)
{
    return cuLinkAddData(link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "", 0, nullptr,
                         nullptr);
}

static void linker()
{
    char log[64] = "left over";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *settings[] = {log, reinterpret_cast<void *>(sizeof log)}, *code = nullptr;
    CUlinkState link;
    CUmodule module;
    CUfunction first, second;
    CUdeviceptr counter;
    size_t size = 0;
    int value = 0;
    OK(cudaFree(nullptr));
    OK(cuLinkCreate(2, options, settings, &link));
    OK(add_ptx(link, header + ".extern .func work();\n.extern .global .u32 counter;\n"
                              ".visible .entry first() .maxntid 64 { call work; ret; }"));
    OK(add_ptx(link, header + ".visible .global .u32 counter = 7;\n.visible .func work() { ret; }\n"
                              ".visible .entry second() { ret; }"));
    OK(cuLinkComplete(link, &code, &size));
    EXPECT(0, log[0]);
    const std::string kept(static_cast<char *>(code), size);
    OK(cuLinkDestroy(link));
    OK(cuModuleLoadData(&module, kept.data()));
    OK(cuModuleGetFunction(&first, module, "first"));
    OK(cuModuleGetFunction(&second, module, "second"));
    OK(cuModuleGetGlobal(&counter, &size, module, "counter"));
    OK(cuMemcpyDtoH(&value, counter, size));
    EXPECT(7, value);
    OK(cuLaunchKernel(first, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr));
    EXPECT(1, cuLaunchKernel(first, 1, 1, 1, 65, 1, 1, 0, nullptr, nullptr, nullptr));

    OK(cuLinkCreate(0, nullptr, nullptr, &link));
    EXPECT(200, add_ptx(link, "no PTX"));
    EXPECT(218, add_ptx(link, ".version 8.7\n.target sm_120\n.address_size 64\n"));
    EXPECT(301, cuLinkAddFile(link, CU_JIT_INPUT_CUBIN, "/missing", 0, nullptr, nullptr));
    OK(cuLinkDestroy(link));
}

// Links the object files that follow, from nvcc -dc, and launches their kernel.
static void link_files(char **paths)
{
    CUlinkState link;
    CUmodule module;
    CUfunction kernel;
    void *code = nullptr, *result = nullptr, *arguments[] = {&result};
    OK(cudaMalloc(&result, sizeof(int)));
    OK(cuLinkCreate(0, nullptr, nullptr, &link));
    for (; *paths; paths++)
        OK(cuLinkAddFile(link, CU_JIT_INPUT_OBJECT, *paths, 0, nullptr, nullptr));
    OK(cuLinkComplete(link, &code, nullptr));
    OK(cuModuleLoadData(&module, code));
    OK(cuModuleGetFunction(&kernel, module, "put"));
    OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

struct handles {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
    cudaMemPoolPtrExportData from_pool;
    int pool, physical;
};

enum {
    GRANULE = 2 << 20
};
static const cudaMemAllocationHandleType pool_file = cudaMemHandleTypePosixFileDescriptor;
static const CUmemAllocationHandleType file = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

static void import_all()
{
    handles given;
    void *memory = nullptr, *again = nullptr, *pooled = nullptr;
    cudaEvent_t event;
    cudaMemPool_t pool;
    int value = 0;
    EXPECT(sizeof given, read(STDIN_FILENO, &given, sizeof given));
    OK(cudaIpcOpenMemHandle(&memory, given.memory, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenMemHandle(&again, given.memory, cudaIpcMemLazyEnablePeerAccess));
    HOLDS(memory == again);
    OK(cudaIpcCloseMemHandle(again));
    OK(cudaMemcpy(&value, static_cast<char *>(memory) + GRANULE - 4, 4, cudaMemcpyDeviceToHost));
    OK(cudaIpcCloseMemHandle(memory));
    EXPECT(1, cudaIpcCloseMemHandle(memory));
    OK(cudaIpcOpenEventHandle(&event, given.event));
    OK(cudaEventSynchronize(event));
    OK(cudaMemPoolImportFromShareableHandle(&pool, reinterpret_cast<void *>(given.pool), pool_file,
                                            0));
    OK(cudaMemPoolImportPointer(&pooled, pool, &given.from_pool));
    OK(cudaFree(pooled));

    CUmemGenericAllocationHandle physical;
    CUdeviceptr address;
    const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                    CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    OK(cuMemImportFromShareableHandle(&physical, reinterpret_cast<void *>(given.physical), file));
    OK(cuMemAddressReserve(&address, GRANULE, 0, 0, 0));
    OK(cuMemMap(address, GRANULE, 0, physical, 0));
    OK(cuMemSetAccess(address, GRANULE, &access, 1));
    OK(cuMemsetD8(address, 1, GRANULE));
    OK(cudaDeviceSynchronize());
}

static void sharing()
{
    handles given = {};
    void *memory, *opened, *managed, *pooled;
    cudaEvent_t event, local;
    OK(cudaMalloc(&memory, GRANULE));
    OK(cudaMallocManaged(&managed, GRANULE));
    EXPECT(1, cudaIpcGetMemHandle(&given.memory, managed));
    OK(cudaIpcGetMemHandle(&given.memory, memory));
    EXPECT(201, cudaIpcOpenMemHandle(&opened, given.memory, cudaIpcMemLazyEnablePeerAccess));
    EXPECT(1, cudaIpcOpenMemHandle(&opened, {}, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaEventCreate(&local));
    EXPECT(400, cudaIpcGetEventHandle(&given.event, local));
    OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    OK(cudaIpcGetEventHandle(&given.event, event));

    cudaMemPool_t pool;
    const cudaMemPoolProps pool_properties = {
        cudaMemAllocationTypePinned, pool_file, {cudaMemLocationTypeDevice, 0}};
    OK(cudaMemPoolCreate(&pool, &pool_properties));
    OK(cudaMallocFromPoolAsync(&pooled, 4096, pool, nullptr));
    OK(cudaMemPoolExportToShareableHandle(&given.pool, pool, pool_file, 0));
    OK(cudaMemPoolExportPointer(&given.from_pool, pooled));

    CUmemGenericAllocationHandle physical;
    CUmemAllocationProp properties = {
        CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    OK(cuMemCreate(&physical, GRANULE, &properties, 0));
    EXPECT(1, cuMemExportToShareableHandle(&given.physical, physical, file, 0));
    properties.requestedHandleTypes = file;
    OK(cuMemCreate(&physical, GRANULE, &properties, 0));
    OK(cuMemExportToShareableHandle(&given.physical, physical, file, 0));
    OK(cudaDeviceSynchronize());

    int ends[2], status = 0;
    OK(pipe(ends));
    EXPECT(sizeof given, write(ends[1], &given, sizeof given));
    std::fflush(stdout);
    const pid_t child = fork();
    if (!child) {
        dup2(ends[0], STDIN_FILENO);
        fcntl(given.pool, F_SETFD, 0);
        fcntl(given.physical, F_SETFD, 0);
        _exit(execl("/proc/self/exe", "child", "import", nullptr));
    }
    HOLDS(waitpid(child, &status, 0) == child && status == 0);
}

// Reads memory that another process could have written.
static void shared_read()
{
    cudaIpcMemHandle_t handle;
    int *memory, value = 1;
    OK(cudaMalloc(&memory, sizeof value));
    OK(cudaMemcpy(memory, &value, sizeof value, cudaMemcpyHostToDevice));
    OK(cudaIpcGetMemHandle(&handle, memory));
    OK(cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDeviceToHost));
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)();
    } parts[] = {{"conditional", conditional},
                 {"graph_memory", graph_memory},
                 {"user_objects", user_objects},
                 {"values", values},
                 {"linker", linker},
                 {"sharing", sharing},
                 {"import", import_all},
                 {"shared_read", shared_read}};
    if (count > 1 && !std::strcmp(arguments[1], "link_files"))
        link_files(arguments + 2);
    for (int i = 1; i < count; i++)
        for (const auto &part : parts)
            if (!std::strcmp(arguments[i], part.name))
                part.run();
    std::puts("done");
}
