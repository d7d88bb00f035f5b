#include "shim/common/driver/pcie.h"

#include <dlfcn.h>

/* NVML's header is not among those that we build with, so this restates nvmlFieldValue_t. */
struct field_value {
    uint32_t field;
    uint32_t scope;
    int64_t timestamp;
    int64_t latency;
    int32_t type;
    int32_t status;
    union {
        uint32_t number;
        uint64_t wide;
    } value;
};

/* NVML_FI_DEV_PCIE_OUTBOUND_ATOMICS_MASK and its inbound twin. */
enum {
    FIELD_OUTBOUND = 228,
    FIELD_INBOUND = 229
};

static void ask(void *nvml, const char *bus_id, struct device *device)
{
    int (*const start)(void) = dlsym(nvml, "nvmlInit_v2");
    int (*const stop)(void) = dlsym(nvml, "nvmlShutdown");
    int (*const find)(const char *, void **) = dlsym(nvml, "nvmlDeviceGetHandleByPciBusId_v2");
    int (*const read)(void *, int, struct field_value *) = dlsym(nvml, "nvmlDeviceGetFieldValues");
    if (!start || !stop || !find || !read || start() != 0)
        return;
    void *gpu = NULL;
    struct field_value fields[] = {{.field = FIELD_OUTBOUND}, {.field = FIELD_INBOUND}};
    if (find(bus_id, &gpu) == 0 && read(gpu, COUNT_OF(fields), fields) == 0) {
        device->pcie_atomics_out = fields[0].status == 0 ? fields[0].value.number : UNKNOWN;
        device->pcie_atomics_in = fields[1].status == 0 ? fields[1].value.number : UNKNOWN;
    }
    stop();
}

void pcie_describe(const struct driver *driver, int32_t ordinal, struct device *device)
{
    char bus_id[32];
    if (driver->device_bus_id(bus_id, sizeof bus_id, ordinal) != CUDA_SUCCESS)
        return;
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (nvml) {
        ask(nvml, bus_id, device);
        dlclose(nvml);
    }
}
