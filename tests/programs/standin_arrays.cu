// Arrays, textures and surfaces, with the answers that an H200 gives.
// Each argument names a part.
#include <cuda_runtime.h>

#include <cstring>

#include "standin_check.h"

static const cudaChannelFormatDesc bytes = cudaCreateChannelDesc<unsigned char>();
static const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();

__global__ void paint(cudaSurfaceObject_t surface)
{
    surf2Dwrite(1.0f, surface, 0, 0);
}

static cudaError_t array(size_t width, size_t height, size_t depth, unsigned flags = 0,
                         cudaChannelFormatDesc format = bytes)
{
    cudaArray_t made = nullptr;
    const cudaError_t status = cudaMalloc3DArray(&made, &format, {width, height, depth}, flags);
    return status ? status : cudaFreeArray(made);
}

static cudaError_t mipmap(size_t width, size_t height, size_t depth)
{
    cudaMipmappedArray_t made = nullptr;
    const cudaError_t status = cudaMallocMipmappedArray(&made, &bytes, {width, height, depth}, 2);
    return status ? status : cudaFreeMipmappedArray(made);
}

static cudaError_t texture_of(cudaResourceDesc resource, cudaTextureDesc sampling = {})
{
    cudaTextureObject_t made = 0;
    const cudaError_t status = cudaCreateTextureObject(&made, &resource, &sampling, nullptr);
    return status ? status : cudaDestroyTextureObject(made);
}

static cudaResourceDesc linear(void *start, size_t size, cudaChannelFormatDesc format = bytes)
{
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {start, format, size};
    return resource;
}

static cudaResourceDesc pitched(void *start, size_t width, size_t height, size_t pitch)
{
    cudaResourceDesc resource = {cudaResourceTypePitch2D};
    resource.res.pitch2D = {start, bytes, width, height, pitch};
    return resource;
}

static cudaResourceDesc resource_of(cudaArray_t array)
{
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = array;
    return resource;
}

static void properties()
{
    cudaDeviceProp p;
    OK(cudaGetDeviceProperties(&p, 0));
    for (const int *limit = &p.maxTexture1D; limit <= &p.maxSurfaceCubemapLayered[1]; limit++)
        SHOW(*limit); // NOLINT(clang-analyzer-security.ArrayBound): the fields are adjacent
    size_t width = 0;
    OK(cudaDeviceGetTexture1DLinearMaxWidth(&width, &floats, 0));
    HOLDS(width >= 1 << 27);
}

// Each limit from both sides.
static void limits()
{
    const unsigned layered = cudaArrayLayered, surface = cudaArraySurfaceLoadStore;
    OK(array(131072, 0, 0));
    EXPECT(1, array(131073, 0, 0));
    OK(array(131072, 2, 0));
    EXPECT(1, array(131073, 2, 0));
    OK(array(2, 65536, 0));
    EXPECT(1, array(2, 65537, 0));
    OK(array(16384, 2, 2));
    EXPECT(1, array(16385, 2, 2));
    OK(array(2, 16384, 2));
    EXPECT(1, array(2, 16385, 2));
    OK(array(2, 2, 32768));
    EXPECT(1, array(2, 2, 32769));
    OK(array(8192, 2, 16385));
    EXPECT(1, array(8193, 2, 16385));
    OK(array(2, 2, 16384, surface));
    EXPECT(1, array(2, 2, 16385, surface));
    OK(array(32768, 0, 0, surface));
    EXPECT(1, array(32769, 0, 0, surface));
    OK(array(131072, 2, 0, surface));
    OK(array(32768, 0, 2048, layered));
    EXPECT(1, array(32769, 0, 2, layered));
    EXPECT(1, array(2, 0, 2049, layered));
    OK(array(2, 32768, 2, layered));
    EXPECT(1, array(2, 32769, 2, layered));
    OK(array(32768, 2, 0, cudaArrayTextureGather));
    EXPECT(1, array(32769, 2, 0, cudaArrayTextureGather));
    OK(array(2, 2, 2046, cudaArrayCubemap | layered));
    EXPECT(1, array(2, 2, 2052, cudaArrayCubemap | layered));
    EXPECT(1, array(32769, 32769, 6, cudaArrayCubemap));
    OK(mipmap(32768, 0, 0));
    EXPECT(1, mipmap(32769, 0, 0));
    OK(mipmap(2, 32768, 0));
    EXPECT(1, mipmap(2, 32769, 0));
    EXPECT(1, mipmap(16385, 2, 2));

    char *memory = nullptr;
    OK(cudaMalloc(&memory, (1 << 28) + 512));
    OK(texture_of(linear(memory, 1 << 28)));
    OK(texture_of(linear(memory, (1 << 28) + 1)));
    OK(texture_of(linear(memory + 512, 64)));
    EXPECT(1, texture_of(linear(memory + 256, 64)));
    OK(texture_of(pitched(memory, 300, 8, 1248)));
    EXPECT(1, texture_of(pitched(memory, 300, 8, 1200)));
    EXPECT(1, texture_of(pitched(memory + 256, 300, 8, 1248)));
    OK(texture_of(pitched(memory, 131072, 2, 131104)));
    EXPECT(1, texture_of(pitched(memory, 131073, 2, 131104)));
    OK(texture_of(pitched(memory, 32, 65000, 32)));
    EXPECT(1, texture_of(pitched(memory, 32, 65001, 32)));
    OK(texture_of(pitched(memory, 32, 2, 2097120)));
    EXPECT(1, texture_of(pitched(memory, 32, 2, 2097152)));
    OK(cudaFree(memory));
}

static void shapes()
{
    EXPECT(1, array(2, 0, 2));
    EXPECT(1, array(2, 2, 0, cudaArrayLayered));
    EXPECT(1, array(2, 4, 6, cudaArrayCubemap));
    EXPECT(1, array(2, 2, 12, cudaArrayCubemap));
    EXPECT(1, array(2, 2, 2, cudaArrayTextureGather));
    EXPECT(20, array(2, 2, 0, 0, {8, 8, 8, 0, cudaChannelFormatKindUnsigned}));
    EXPECT(20, array(2, 2, 0, 0, {8, 0, 0, 0, cudaChannelFormatKindFloat}));
    OK(array(2, 2, 0, 0, {8, 8, 8, 8, cudaChannelFormatKindUnsignedNormalized8X4}));
    OK(array(2, 2, 0, 0, cudaCreateChannelDescHalf2()));
    EXPECT(1, array(0, 2, 0));
    OK(cudaFreeArray(nullptr));

    cudaMipmappedArray_t levels;
    cudaArray_t level;
    cudaChannelFormatDesc format;
    cudaExtent extent;
    unsigned flags = 0;
    OK(cudaMallocMipmappedArray(&levels, &floats, {16, 4, 3}, 99, cudaArrayLayered));
    OK(cudaGetMipmappedArrayLevel(&level, levels, 3));
    OK(cudaArrayGetInfo(&format, &extent, &flags, level));
    HOLDS(extent.width == 2 && extent.height == 1 && extent.depth == 3);
    HOLDS(format.x == 32 && format.y == 0 && format.f == cudaChannelFormatKindFloat);
    EXPECT(cudaArrayLayered, flags);
    OK(cudaGetMipmappedArrayLevel(&level, levels, 4));
    EXPECT(1, cudaGetMipmappedArrayLevel(&level, levels, 5));
    OK(cudaFreeMipmappedArray(levels));
}

static void copies()
{
    const cudaMemcpyKind in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;
    float from[24], to[24] = {};
    for (int i = 0; i < 24; i++)
        from[i] = static_cast<float>(i);
    cudaArray_t flat, other, cube;
    OK(cudaMallocArray(&flat, &floats, 4, 6));
    OK(cudaMallocArray(&other, &floats, 4, 6));
    OK(cudaMemcpy2DToArray(flat, 0, 0, from, 16, 16, 6, in));
    OK(cudaMemcpy2DFromArray(to, 8, flat, 4, 2, 8, 2, out));
    HOLDS(to[0] == 9 && to[1] == 10 && to[2] == 13 && to[3] == 14);
    OK(cudaMemcpy2DArrayToArray(other, 0, 0, flat, 0, 0, 16, 6));
    OK(cudaMemcpyToArray(other, 8, 0, from + 20, 16, in));
    OK(cudaMemcpyFromArray(to, other, 4, 0, 24, out));
    HOLDS(to[0] == 1 && to[1] == 20 && to[4] == 23 && to[5] == 6);
    EXPECT(1, cudaMemcpy2DToArray(flat, 4, 0, from, 16, 16, 1, in));
    EXPECT(1, cudaMemcpy2DToArray(flat, 0, 1, from, 16, 16, 6, in));
    EXPECT(12, cudaMemcpy2DToArray(flat, 0, 0, from, 8, 16, 2, in));
    EXPECT(21, cudaMemcpy2DToArray(flat, 0, 0, from, 16, 16, 2, out));

    OK(cudaMalloc3DArray(&cube, &floats, {4, 3, 2}));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {from, 16, 4, 3};
    copy.dstArray = cube;
    copy.extent = {4, 3, 2};
    copy.kind = in;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, nullptr));
    OK(cudaDeviceSynchronize());
    copy = {cube, {1, 2, 1}, {}, nullptr, {}, {to, 16, 4, 3}, {2, 1, 1}, out};
    OK(cudaMemcpy3D(&copy));
    HOLDS(to[0] == 21 && to[1] == 22);
    copy.extent.depth = 2;
    EXPECT(1, cudaMemcpy3D(&copy));
}

static void objects()
{
    cudaArray_t image;
    OK(cudaMallocArray(&image, &floats, 4, 4, cudaArraySurfaceLoadStore));
    cudaResourceDesc resource = resource_of(image), told = {};
    cudaTextureDesc sampling = {}, kept = {};
    sampling.addressMode[1] = cudaAddressModeMirror;
    sampling.filterMode = cudaFilterModeLinear;
    sampling.normalizedCoords = 1;
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    OK(cudaGetTextureObjectResourceDesc(&told, texture));
    HOLDS(told.resType == cudaResourceTypeArray && told.res.array.array == image);
    OK(cudaGetTextureObjectTextureDesc(&kept, texture));
    HOLDS(kept.addressMode[1] == cudaAddressModeMirror && kept.normalizedCoords == 1);
    HOLDS(kept.filterMode == cudaFilterModeLinear && kept.readMode == cudaReadModeElementType);
    OK(cudaDestroyTextureObject(texture));
    OK(cudaDestroyTextureObject(0));

    cudaArray_t integers;
    OK(cudaMallocArray(&integers, &bytes, 4, 4));
    EXPECT(26, texture_of(resource_of(integers), sampling));
    sampling.readMode = cudaReadModeNormalizedFloat;
    OK(texture_of(resource_of(integers), sampling));
    EXPECT(27, texture_of(resource, sampling));

    cudaSurfaceObject_t surface;
    OK(cudaCreateSurfaceObject(&surface, &resource));
    OK(cudaGetSurfaceObjectResourceDesc(&told, surface));
    HOLDS(told.res.array.array == image);
    paint<<<1, 1>>>(surface);
    OK(cudaDeviceSynchronize());
    OK(cudaDestroySurfaceObject(surface));
    resource = resource_of(integers);
    OK(cudaCreateSurfaceObject(&surface, &resource));
    void *memory = nullptr;
    OK(cudaMalloc(&memory, 4096));
    resource = linear(memory, 4096);
    EXPECT(1, cudaCreateSurfaceObject(&surface, &resource));
    OK(texture_of(pitched(memory, 64, 2, 32)));
    OK(texture_of(linear(memory, 4096, floats)));
}

// Prints what it cannot expect: the answers depend on the device.
static void tall()
{
    SHOW(array(64, 5000, 64));
}

static void huge()
{
    SHOW(array(16384, 16384, 16384));
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)();
    } parts[] = {
        {"properties", properties}, {"limits", limits}, {"shapes", shapes}, {"copies", copies},
        {"objects", objects},       {"tall", tall},     {"huge", huge}};
    for (int i = 1; i < count; i++)
        for (const auto &part : parts)
            if (!std::strcmp(arguments[i], part.name))
                part.run();
    puts("done");
}
