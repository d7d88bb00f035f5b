#include "shim/dryrun/driver/gpu.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "policy/rules/versions.h"
#include "shim/common/options/options.h"
#include "shim/dryrun/common/trouble.h"

static pthread_once_t listed = PTHREAD_ONCE_INIT;
static struct gpu *gpus;
static int32_t count;
static int32_t version;
static bool started, forked;

static void fill(int64_t *value, int64_t placeholder)
{
    if (!known(*value))
        *value = placeholder;
}

/* docs/dry-run.md lists these. They let a program take its usual path. */
static void fill_placeholders(struct device *shown)
{
    fill(&shown->sm_count, 16);
    fill(&shown->total_memory, INT64_C(16) << 30);
    fill(&shown->copy_engines, 2);
    fill(&shown->fp64_ratio, 32);
    fill(&shown->cooperative_launch, 1);
    fill(&shown->managed_memory, 1);
    fill(&shown->concurrent_managed, 1);
    fill(&shown->memory_pools, 1);
    fill(&shown->host_pointer_for_registered, 1);
    fill(&shown->peer_access, 1);

    struct device typical;
    device_for_arch(90, &typical);
    for (size_t i = 0; i < device_field_count; i++) {
        const struct device_field *field = &device_fields[i];
        if (!known(device_get(shown, field)))
            device_set(shown, field,
                       field->kind == FIELD_FLAG ? 0 : max64(device_get(&typical, field), 0));
    }
}

static void add_gpu(const struct device *profile)
{
    const int32_t index = (int32_t)(profile - options_of_process()->dry_run.items);
    gpus[count] =
        (struct gpu){.ordinal = count, .index = index, .profile = profile, .shown = *profile};
    fill_placeholders(&gpus[count++].shown);
}

/* As in a driver, the list ends at the first entry that is not a device. A repeat empties it. */
static void add_visible(const struct device_list *devices, const char *list)
{
    for (char *end;; list = end + 1) {
        const long index = strtol(list, &end, 10);
        if (end == list || index < 0 || (size_t)index >= devices->count)
            return;
        for (int32_t i = 0; i < count; i++) {
            if (gpus[i].profile == &devices->items[index]) {
                count = 0;
                return;
            }
        }
        add_gpu(&devices->items[index]);
        if (*end != ',')
            return;
    }
}

static void before_fork(void)
{
    driver_lock();
}

static void in_parent(void)
{
    driver_unlock(NULL);
}

static void in_child(void)
{
    forked = started;
    driver_unlock(NULL);
}

/* Before the shim's, so that at a fork the shim takes its locks first, as it does in a call. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

static int32_t driver_version(void)
{
    const struct device_list *devices = &options_of_process()->dry_run;
    int64_t oldest = INT64_MAX; /* a machine has one driver */
    for (size_t i = 0; i < devices->count; i++)
        if (known(devices->items[i].cuda_version))
            oldest = min64(oldest, devices->items[i].cuda_version);
    return oldest == INT64_MAX ? CUDA_VERSION : (int32_t)oldest;
}

static void note_unknown_devices(const struct device_list *devices)
{
    static atomic_bool said;
    for (size_t i = 0; i < devices->count; i++) {
        struct verdicts *verdicts = calloc(1, sizeof *verdicts);
        if (verdicts && version_note_unknown_device(&devices->items[i], verdicts))
            trouble_once(&said, "%s: %s", devices->items[i].name, verdicts->items[0].message);
        free(verdicts);
    }
}

static void list_devices(void)
{
    const struct device_list *devices = &options_of_process()->dry_run;
    version = driver_version();
    note_unknown_devices(devices);
    gpus = calloc(devices->count + 1, sizeof *gpus);
    if (!gpus)
        return;
    /* UUIDs name the real cards of this machine, so such a list is ignored. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && strncmp(visible, "GPU-", 4) != 0 && strncmp(visible, "MIG-", 4) != 0)
        add_visible(devices, visible);
    else
        for (size_t i = 0; i < devices->count; i++)
            add_gpu(&devices->items[i]);
}

const struct device *cuvet_dry_run_device(int32_t ordinal)
{
    pthread_once(&listed, list_devices);
    return ordinal >= 0 && ordinal < count ? gpus[ordinal].profile : NULL;
}

int32_t gpu_bus(int32_t index)
{
    return index + 1;
}

static CUuuid uuid_of(int32_t index)
{
    CUuuid uuid = {"cuvet dry run"};
    uuid.bytes[15] = (char)index;
    return uuid;
}

/* It does not list the visible devices, since the program may still set CUDA_VISIBLE_DEVICES. */
bool cuvet_dry_run_machine(int32_t index, struct machine_device *device)
{
    const struct device_list *devices = &options_of_process()->dry_run;
    if (index < 0 || (size_t)index >= devices->count)
        return false;
    struct device shown = devices->items[index];
    fill_placeholders(&shown);
    *device = (struct machine_device){.profile = &devices->items[index],
                                      .bus = gpu_bus(index),
                                      .cuda_version = driver_version(),
                                      .total_memory = (uint64_t)shown.total_memory};
    memcpy(device->uuid, uuid_of(index).bytes, sizeof device->uuid);
    SCOPED_LOCK guard = driver_lock();
    for (int32_t i = 0; started && i < count; i++)
        if (gpus[i].index == index)
            device->used_memory = (uint64_t)min64((int64_t)gpus[i].used, shown.total_memory);
    return true;
}

int32_t standin_version(void)
{
    pthread_once(&listed, list_devices);
    return version;
}

CUresult driver_ready(void)
{
    return started && !forked ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

struct verdicts *driver_verdicts(void)
{
    static struct verdicts verdicts;
    verdicts.count = 0;
    return &verdicts;
}

int32_t gpu_count(void)
{
    return count;
}

CUresult gpu_find(CUdevice ordinal, struct gpu **gpu)
{
    if (!started || forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (ordinal < 0 || ordinal >= count)
        return CUDA_ERROR_INVALID_DEVICE;
    *gpu = &gpus[ordinal];
    return CUDA_SUCCESS;
}

CUresult gpu_at(CUmemLocation location, struct gpu **gpu)
{
    *gpu = NULL;
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        return gpu_find(location.id, gpu);
    return driver_ready()
               ?: require(location.type >= CU_MEM_LOCATION_TYPE_HOST &&
                          location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
}

bool gpu_reaches(const struct gpu *from, const struct gpu *to)
{
    return from != to && from->shown.arch == to->shown.arch && from->shown.peer_access &&
           to->shown.peer_access;
}

/* A real driver maps this device in cuInit. The shim looks for it to see that CUDA was used. */
static void show_as_started(void)
{
    const int fd = memfd_create("cuvet's stand-in for /dev/nvidia-uvm", MFD_CLOEXEC);
    if (fd >= 0) {
        (void)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
        close(fd);
    }
}

CUresult cuInit(unsigned int flags)
{
    pthread_once(&listed, list_devices);
    SCOPED_LOCK guard = driver_lock();
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!count)
        return CUDA_ERROR_NO_DEVICE;
    if (!started)
        show_as_started();
    started = true;
    return driver_ready();
}

CUresult cuDriverGetVersion(int *result)
{
    if (result)
        *result = standin_version();
    return require(result);
}

CUresult cuDeviceGetCount(int *result)
{
    SCOPED_LOCK guard = driver_lock();
    const CUresult status = driver_ready() ?: require(result);
    if (!status)
        *result = count;
    return status;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status = gpu_find(ordinal, &gpu) ?: require(device);
    if (!status)
        *device = ordinal;
    return status;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status = gpu_find(device, &gpu) ?: require(name && size > 0);
    if (!status)
        snprintf(name, (size_t)size, "%s", gpu->shown.name);
    return status;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status = gpu_find(device, &gpu) ?: require(bytes);
    if (!status)
        *bytes = (size_t)gpu->shown.total_memory;
    return status;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *gpu;
    const CUresult status = gpu_find(device, &gpu) ?: require(uuid);
    if (!status)
        *uuid = uuid_of(gpu->index);
    return status;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    return cuDeviceGetUuid_v2(uuid, device);
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device)
{
    int bus;
    const CUresult status = cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device)
                                ?: require(id && size > 0);
    if (!status)
        snprintf(id, (size_t)size, "0000:%02X:00.0", (unsigned int)bus);
    return status;
}

CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *id)
{
    if (!id || !strchr(id, ':'))
        return CUDA_ERROR_INVALID_VALUE;
    const bool has_domain = strchr(id, ':') != strrchr(id, ':');
    const long bus = strtol(has_domain ? strchr(id, ':') + 1 : id, NULL, 16);
    int32_t ordinal = cuvet_dry_run_device(0) ? count - 1 : -1;
    while (ordinal >= 0 && gpu_bus(gpus[ordinal].index) != bus)
        ordinal--;
    return cuDeviceGet(device, ordinal);
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *from, *to;
    const CUresult status = gpu_find(device, &from) ?: gpu_find(peer, &to) ?: require(can);
    if (!status)
        *can = gpu_reaches(from, to);
    return status;
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer)
{
    SCOPED_LOCK guard = driver_lock();
    struct gpu *from, *to;
    const CUresult status = gpu_find(device, &from) ?: gpu_find(peer, &to) ?: require(value);
    if (status)
        return status;
    if (from == to)
        return CUDA_ERROR_INVALID_DEVICE;
    switch (attribute) {
    case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
    case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED:
        *value = gpu_reaches(from, to);
        return CUDA_SUCCESS;
    case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
        *value = gpu_reaches(from, to) && from->shown.peer_atomics && to->shown.peer_atomics;
        return CUDA_SUCCESS;
    case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
    case CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED:
        *value = 0;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}
