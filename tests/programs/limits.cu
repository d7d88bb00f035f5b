// Makes the calls that its arguments name, such as "map=6932 texture=1200", in order, and prints
// each one's status. No kernel waits for another block, or uses its pointer.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>

__global__ void idle(float *)
{
}

template <int FLOATS>
__global__ void deep(float *out, int i)
{
    volatile float frame[FLOATS];
    if (out) {
        frame[i] = 1;
        *out = frame[2 * i];
    }
}

namespace
{

constexpr size_t MIB = 1 << 20;
float *memory, *pointer;
void *arguments[] = {&pointer};
size_t shared;
unsigned cluster, preferred;
cudaStream_t stream;
cudaArray_t array;
cudaGraph_t graph;
cudaGraphNode_t node;
CUmemGenericAllocationHandle handle;
CUdeviceptr mapped;
size_t mapped_size;

void must(int status)
{
    if (status) {
        printf("a step failed with %d\n", status);
        exit(1);
    }
}

int tensor_map(cuuint64_t stride, cuuint32_t row, size_t offset, CUtensorMapSwizzle swizzle)
{
    CUtensorMap map;
    const cuuint64_t sizes[] = {1024, 128};
    const cuuint32_t box[] = {row, 32}, steps[] = {1, 1};
    return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, (char *)memory + offset,
                                  sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                  swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

int im2col(size_t padding)
{
    CUtensorMap map;
    const cuuint64_t sizes[] = {32, 512, 512, 1}, strides[] = {128, 65536, 32 * MIB};
    const int corner[] = {-(int)padding, 0};
    const cuuint32_t steps[] = {1, 1, 1, 1};
    return cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4, memory, sizes, strides,
                                   corner, corner, 32, 64, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                   CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                   CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

int texture(size_t pitch, size_t linear_bytes)
{
    cudaResourceDesc resource{pitch ? cudaResourceTypePitch2D : cudaResourceTypeLinear};
    if (pitch)
        resource.res.pitch2D = {memory, cudaCreateChannelDesc<float>(), pitch / 4, 64, pitch};
    else
        resource.res.linear = {memory, cudaCreateChannelDesc<float>(), linear_bytes};
    const cudaTextureDesc sampling{};
    cudaTextureObject_t object;
    return cudaCreateTextureObject(&object, &resource, &sampling, nullptr);
}

int make_array(size_t width, size_t height, size_t depth)
{
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    return cudaMalloc3DArray(&array, &format, {width, height, depth});
}

int launch(size_t blocks, bool cooperative)
{
    cudaLaunchAttribute attributes[3] = {{cudaLaunchAttributeCooperative},
                                         {cudaLaunchAttributeClusterDimension},
                                         {cudaLaunchAttributePreferredClusterDimension}};
    attributes[0].val.cooperative = cooperative;
    attributes[1].val.clusterDim = {cluster, 1, 1};
    attributes[2].val.preferredClusterDim = {preferred, 1, 1};
    const cudaLaunchConfig_t config = {
        (unsigned)blocks, 1024, shared, stream, attributes, preferred ? 3u : cluster ? 2u : 1u};
    return cudaLaunchKernelExC(&config, (void *)idle, arguments);
}

int green(size_t count, bool as_current)
{
    CUdevResource whole, part;
    unsigned groups = 1;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context;
    must(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    must(cuDevSmResourceSplitByCount(&part, &groups, &whole, nullptr, 0, count));
    must(cuDevResourceGenerateDesc(&description, &part, 1));
    must(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    must(cuCtxFromGreenCtx(&context, green));
    return as_current ? cuCtxSetCurrent(context)
                      : cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0);
}

int set_node(size_t blocks)
{
    const cudaKernelNodeParams work = {(void *)idle, (unsigned)blocks, 1024, 0, arguments};
    if (node)
        return cudaGraphKernelNodeSetParams(node, &work);
    must(cudaGraphCreate(&graph, 0));
    return cudaGraphAddKernelNode(&node, graph, nullptr, 0, &work);
}

int set_attribute(cudaLaunchAttributeID id, size_t number)
{
    cudaLaunchAttributeValue value{};
    value.clusterDim = {(unsigned)number, 1, 1}; // its x is also the cooperative flag
    return cudaGraphKernelNodeSetAttribute(node, id, &value);
}

int run_graph(size_t)
{
    static cudaGraphExec_t executable;
    if (!executable)
        must(cudaGraphInstantiate(&executable, graph));
    must(cudaGraphLaunch(executable, nullptr));
    return cudaDeviceSynchronize();
}

int allocation_nodes(size_t size)
{
    cudaMemAllocNodeParams request{};
    request.poolProps.allocType = cudaMemAllocationTypePinned;
    request.poolProps.location.type = cudaMemLocationTypeDevice;
    request.bytesize = size * MIB;
    cudaGraphNode_t first, last;
    must(cudaGraphCreate(&graph, 0));
    must(cudaGraphAddMemAllocNode(&first, graph, nullptr, 0, &request));
    return cudaGraphAddMemFreeNode(&last, graph, &first, 1, request.dptr);
}

int capture_allocation(size_t size)
{
    void *address;
    must(cudaStreamCreate(&stream));
    must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    must(cudaMallocAsync(&address, size * MIB, stream));
    must(cudaFreeAsync(address, stream));
    return cudaStreamEndCapture(stream, &graph);
}

int map_physical(size_t size)
{
    CUmemAllocationProp where{CU_MEM_ALLOCATION_TYPE_PINNED};
    where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    mapped_size = size * MIB;
    must(cuMemCreate(&handle, mapped_size, &where, 0));
    must(cuMemAddressReserve(&mapped, mapped_size, 0, 0, 0));
    return cuMemMap(mapped, mapped_size, 0, handle, 0);
}

int allocate_on(size_t device)
{
    must(cudaSetDevice(device));
    must(cudaMalloc(&pointer, 4096));
    return cudaSetDevice(0);
}

int ask(cudaDeviceAttr attribute)
{
    int value;
    return cudaDeviceGetAttribute(&value, attribute, 0);
}

#define STEP(name, ...)                                                                            \
    {name, [](size_t n) -> int {                                                                   \
         (void)n;                                                                                  \
         __VA_ARGS__;                                                                              \
     }}

// Sizes of memory are in MiB.
const std::map<std::string, std::function<int(size_t)>> steps = {
    STEP("map", return tensor_map(n, 32, 0, CU_TENSOR_MAP_SWIZZLE_NONE)),
    STEP("map-box", return tensor_map(4096, n, 0, CU_TENSOR_MAP_SWIZZLE_NONE)),
    STEP("map-swizzled", return tensor_map(4096, n, 0, CU_TENSOR_MAP_SWIZZLE_128B)),
    STEP("map-offset", return tensor_map(4096, 32, n, CU_TENSOR_MAP_SWIZZLE_NONE)),
    {"im2col", im2col},
    STEP("texture", return texture(n, 0)),
    STEP("linear", return texture(0, n * sizeof(float))),
    STEP("array-3d", return make_array(30, n, 20)),
    STEP("array", return make_array(16384, n * 16, 0)),
    STEP("free-array", return cudaFreeArray(array)),
    STEP("shared", shared = n;
         return cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, n)),
    STEP("cluster", cluster = n;
         return cudaFuncSetAttribute(idle, cudaFuncAttributeNonPortableClusterSizeAllowed, 1)),
    STEP("preferred", preferred = n; return 0),
    STEP("launch", return launch(n, false)),
    STEP("cooperative", return launch(n, true)),
    STEP("green-stream", return green(n, false)),
    STEP("green-current", return green(n, true)),
    {"node", set_node},
    STEP("node-cooperative", return set_attribute(cudaLaunchAttributeCooperative, 1)),
    STEP("node-cluster", return set_attribute(cudaLaunchAttributeClusterDimension, n)),
    {"run-graph", run_graph},
    {"allocation-nodes", allocation_nodes},
    {"capture-allocation", capture_allocation},
    STEP("trim", return cudaDeviceGraphMemTrim(0)),
    STEP("malloc", return cudaMalloc(&memory, n *MIB)),
    STEP("malloc-async", return cudaMallocAsync(&memory, n *MIB, nullptr)),
    STEP("pool", cudaMemPool_t pool; return cudaDeviceGetDefaultMemPool(&pool, 0)),
    STEP("leave-free", size_t free, total; must(cudaMemGetInfo(&free, &total));
         return cudaMalloc(&memory, free - n * MIB)),
    STEP("frame-100000", deep<25000><<<1, 1>>>(nullptr, 0); return cudaGetLastError()),
    STEP("stack", return cudaDeviceSetLimit(cudaLimitStackSize, n)),
    {"physical", map_physical},
    STEP("grant", CUmemAccessDesc access{}; access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
         access.location.id = n; access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
         return cuMemSetAccess(mapped, mapped_size, &access, 1)),
    STEP("retain", return cuMemRetainAllocationHandle(&handle, (void *)mapped)),
    STEP("release", return cuMemRelease(handle)),
    STEP("unmap", return cuMemUnmap(mapped, mapped_size)),
    STEP("peer", return cudaDeviceEnablePeerAccess(n, 0)),
    STEP("peer-if-able", int able; must(cudaDeviceCanAccessPeer(&able, 0, n));
         return able ? cudaDeviceEnablePeerAccess(n, 0) : -1),
    {"allocate-on", allocate_on},
    STEP("ask-pools", return ask(cudaDevAttrMemoryPoolsSupported)),
    STEP("ask-architecture", return ask(cudaDevAttrComputeCapabilityMajor)),
};

} // namespace

int main(int argc, char **argv)
{
    must(cudaMalloc(&memory, 2 * MIB));
    for (int i = 1; i < argc; i++) {
        const char *value = strchr(argv[i], '=');
        const std::string name(argv[i], strcspn(argv[i], "="));
        printf("step %s %d\n", argv[i],
               steps.at(name)(value ? strtoull(value + 1, nullptr, 10) : 0));
        cudaGetLastError();
    }
    return cudaDeviceSynchronize();
}
