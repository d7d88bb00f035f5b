/* cudaDeviceProp, which has another layout in each major version. */
#include <string.h>

#include "shim/dryrun/runtime/state.h"

#if RUNTIME_MAJOR == 12
#define DROPPED PROPERTY
#else
#define DROPPED(type, name)
#endif

struct properties {
    char name[256];
    CUuuid uuid;
    char luid[8];
    unsigned int luid_mask;
    size_t total_memory;
#define PROPERTY(type, name) type name;
#include "shim/dryrun/runtime/properties.def"
#undef PROPERTY
    int reserved[63];
};

_Static_assert(sizeof(struct properties) == (RUNTIME_MAJOR == 12 ? 1032 : 1008), "as in CUDA");

static const struct member {
    CUdevice_attribute attribute;
    size_t offset;
} members[] = {
#define PROPERTY(type, name) {CU_DEVICE_ATTRIBUTE_##name, offsetof(struct properties, name)},
#include "shim/dryrun/runtime/properties.def"
};

/* An int also fills a zeroed size_t: CUDA's hosts are little-endian, and no size is negative. */
static cudaError_t fill(void *result, size_t size, int device)
{
    struct properties all = {0};
    cudaError_t status = runtime_start()
                             ?: require(result)
                             ?: DRIVER(cuDeviceGetName, 2000, all.name, sizeof all.name, device)
                             ?: DRIVER(cuDeviceGetUuid, 11040, &all.uuid, device)
                             ?: DRIVER(cuDeviceTotalMem, 3020, &all.total_memory, device);
    for (size_t i = 0; !status && i < COUNT_OF(members); i++) {
        int value = 0;
        status = DRIVER(cuDeviceGetAttribute, 2000, &value, members[i].attribute, device);
        memcpy((char *)&all + members[i].offset, &value, sizeof value);
    }
    if (!status)
        memcpy(result, &all, size);
    return keep_error(status);
}

cudaError_t CURRENT(cudaGetDeviceProperties, _v2)(struct cudaDeviceProp *result, int device)
{
    return fill(result, sizeof(struct properties), device);
}

#if RUNTIME_MAJOR == 12
/* CUDA 11's structure ends earlier. */
cudaError_t cudaGetDeviceProperties(void *result, int device)
{
    return fill(result, offsetof(struct properties, HOST_REGISTER_SUPPORTED), device);
}
#endif

/* The first device that has the compute capability and memory asked for, or else device 0. */
cudaError_t cudaChooseDevice(int *chosen, const struct cudaDeviceProp *asked)
{
    int count;
    cudaError_t status = require(chosen && asked) ?: cudaGetDeviceCount(&count);
    if (status)
        return keep_error(status);
    struct properties wanted, has;
    memcpy(&wanted, asked, sizeof wanted);
    *chosen = 0;
    while (!status && count--) {
        status = fill(&has, sizeof has, count);
        if (!status && has.total_memory >= wanted.total_memory &&
            has.COMPUTE_CAPABILITY_MAJOR * 10 + has.COMPUTE_CAPABILITY_MINOR >=
                (int64_t)wanted.COMPUTE_CAPABILITY_MAJOR * 10 + wanted.COMPUTE_CAPABILITY_MINOR)
            *chosen = count;
    }
    return status;
}
