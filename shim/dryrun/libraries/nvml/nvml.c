/*
 * The stand-in for NVML, which comes with the driver. Like the real one it lists every device of
 * the machine, whatever CUDA_VISIBLE_DEVICES says, and does not start CUDA, so a program may still
 * fork.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy/device/driver_branch.h"
#include "shim/common/driver/standin.h"
#include "shim/dryrun/libraries/nvml/layouts.h"

#define EXPORTED __attribute__((visibility("default")))
#define ALSO(name, other) EXPORTED __typeof__(name)(other) __attribute__((alias(#name)))

/* A device's handle is its index plus one. */
typedef uintptr_t nvml_device;

enum {
    TEXT_SIZE = 48
};

static bool describe(nvml_device device, struct machine_device *described)
{
    return device && device <= INT32_MAX && cuvet_dry_run_machine((int32_t)device - 1, described);
}

static int32_t put_number(nvml_device device, uint32_t *place, uint32_t number)
{
    struct machine_device described;
    if (!place || !describe(device, &described))
        return NVML_ERROR_INVALID_ARGUMENT;
    *place = number;
    return NVML_SUCCESS;
}

static int32_t put_text(char *place, uint32_t size, const char *text)
{
    if (!place)
        return NVML_ERROR_INVALID_ARGUMENT;
    return (uint32_t)snprintf(place, size, "%s", text) < size ? NVML_SUCCESS
                                                              : NVML_ERROR_INSUFFICIENT_SIZE;
}

EXPORTED int32_t nvmlInit_v2(void)
{
    return NVML_SUCCESS;
}
ALSO(nvmlInit_v2, nvmlInit);
ALSO(nvmlInit_v2, nvmlInitWithFlags);
ALSO(nvmlInit_v2, nvmlShutdown);

EXPORTED const char *nvmlErrorString(int32_t status)
{
    switch (status) {
    case NVML_SUCCESS:
        return "Success";
    case NVML_ERROR_INVALID_ARGUMENT:
        return "Invalid Argument";
    case NVML_ERROR_NOT_SUPPORTED:
        return "Not Supported";
    case NVML_ERROR_NOT_FOUND:
        return "Not Found";
    case NVML_ERROR_INSUFFICIENT_SIZE:
        return "Insufficient Size";
    default:
        return "Unknown Error";
    }
}

EXPORTED int32_t nvmlSystemGetCudaDriverVersion_v2(uint32_t *version)
{
    struct machine_device first = {0};
    describe(1, &first);
    return put_number(1, version, (uint32_t)first.cuda_version);
}
ALSO(nvmlSystemGetCudaDriverVersion_v2, nvmlSystemGetCudaDriverVersion);

EXPORTED int32_t nvmlSystemGetDriverVersion(char *version, uint32_t size)
{
    struct machine_device first = {0};
    char text[TEXT_SIZE];
    describe(1, &first);
    snprintf(text, sizeof text, "%d.00.00", (int)branch_for_cuda(first.cuda_version));
    return put_text(version, size, text);
}
ALSO(nvmlSystemGetDriverVersion, nvmlSystemGetNVMLVersion);

EXPORTED int32_t nvmlDeviceGetCount_v2(uint32_t *count)
{
    struct machine_device described;
    uint32_t found = 0;
    while (describe(found + 1, &described))
        found++;
    return put_number(1, count, found);
}
ALSO(nvmlDeviceGetCount_v2, nvmlDeviceGetCount);

EXPORTED int32_t nvmlDeviceGetHandleByIndex_v2(uint32_t index, nvml_device *device)
{
    struct machine_device described;
    if (!device || !describe((nvml_device)index + 1, &described))
        return NVML_ERROR_INVALID_ARGUMENT;
    *device = (nvml_device)index + 1;
    return NVML_SUCCESS;
}
ALSO(nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex);

EXPORTED int32_t nvmlDeviceGetUUID(nvml_device device, char *uuid, uint32_t size)
{
    struct machine_device described;
    if (!describe(device, &described))
        return NVML_ERROR_INVALID_ARGUMENT;
    char text[TEXT_SIZE] = "GPU";
    for (size_t i = 0, at = strlen(text); i < sizeof described.uuid; i++) {
        const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        at += (size_t)snprintf(text + at, sizeof text - at, "%s%02x", starts_group ? "-" : "",
                               (uint8_t)described.uuid[i]);
    }
    return put_text(uuid, size, text);
}

EXPORTED int32_t nvmlDeviceGetHandleByUUID(const char *uuid, nvml_device *device)
{
    char text[TEXT_SIZE];
    for (uint32_t i = 0; uuid && !nvmlDeviceGetUUID(i + 1, text, sizeof text); i++) {
        if (strcmp(uuid, text) == 0)
            return nvmlDeviceGetHandleByIndex_v2(i, device);
    }
    return uuid ? NVML_ERROR_NOT_FOUND : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORTED int32_t nvmlDeviceGetPciInfo_v3(nvml_device device, struct nvml_pci *pci)
{
    struct machine_device described;
    if (!pci || !describe(device, &described))
        return NVML_ERROR_INVALID_ARGUMENT;
    *pci = (struct nvml_pci){.bus = (uint32_t)described.bus, .product = 0x10de /* NVIDIA */};
    snprintf(pci->short_id, sizeof pci->short_id, "0000:%02X:00.0", (uint8_t)pci->bus);
    snprintf(pci->id, sizeof pci->id, "0000%s", pci->short_id);
    return NVML_SUCCESS;
}

/* [DOMAIN:]BUS:DEVICE.FUNCTION */
EXPORTED int32_t nvmlDeviceGetHandleByPciBusId_v2(const char *id, nvml_device *device)
{
    if (!id || !strchr(id, ':'))
        return NVML_ERROR_INVALID_ARGUMENT;
    const long bus =
        strtol(strchr(id, ':') == strrchr(id, ':') ? id : strchr(id, ':') + 1, NULL, 16);
    struct machine_device described;
    for (uint32_t i = 0; describe(i + 1, &described); i++) {
        if (described.bus == bus)
            return nvmlDeviceGetHandleByIndex_v2(i, device);
    }
    return NVML_ERROR_NOT_FOUND;
}
ALSO(nvmlDeviceGetHandleByPciBusId_v2, nvmlDeviceGetHandleByPciBusId);

EXPORTED int32_t nvmlDeviceGetIndex(nvml_device device, uint32_t *index)
{
    return put_number(device, index, (uint32_t)device - 1);
}
ALSO(nvmlDeviceGetIndex, nvmlDeviceGetMinorNumber);

EXPORTED int32_t nvmlDeviceGetName(nvml_device device, char *name, uint32_t size)
{
    struct machine_device described;
    return describe(device, &described) ? put_text(name, size, described.profile->name)
                                        : NVML_ERROR_INVALID_ARGUMENT;
}

EXPORTED int32_t nvmlDeviceGetCudaComputeCapability(nvml_device device, uint32_t *major,
                                                    uint32_t *minor)
{
    struct machine_device described;
    if (!describe(device, &described))
        return NVML_ERROR_INVALID_ARGUMENT;
    const uint32_t arch = (uint32_t)described.profile->arch;
    return put_number(device, major, arch / 10) ?: put_number(device, minor, arch % 10);
}

EXPORTED int32_t nvmlDeviceGetMemoryInfo(nvml_device device, struct nvml_memory *memory)
{
    struct machine_device described;
    if (!memory || !describe(device, &described))
        return NVML_ERROR_INVALID_ARGUMENT;
    *memory = (struct nvml_memory){.total = described.total_memory,
                                   .free = described.total_memory - described.used_memory,
                                   .used = described.used_memory};
    return NVML_SUCCESS;
}

EXPORTED int32_t nvmlDeviceGetMemoryInfo_v2(nvml_device device, struct nvml_memory_v2 *memory)
{
    struct nvml_memory plain;
    const int32_t status = nvmlDeviceGetMemoryInfo(device, memory ? &plain : NULL);
    if (!status)
        *memory = (struct nvml_memory_v2){memory->version, plain.total, 0, plain.free, plain.used};
    return status;
}

EXPORTED int32_t nvmlDeviceGetUtilizationRates(nvml_device device, struct nvml_load *load)
{
    return load ? put_number(device, &load->gpu, 0) ?: put_number(device, &load->memory, 0)
                : NVML_ERROR_INVALID_ARGUMENT;
}

/* No processes, no power drawn, and the default mode. */
EXPORTED int32_t nvmlDeviceGetPowerUsage(nvml_device device, uint32_t *number)
{
    return put_number(device, number, 0);
}
ALSO(nvmlDeviceGetPowerUsage, nvmlDeviceGetComputeRunningProcesses);
ALSO(nvmlDeviceGetPowerUsage, nvmlDeviceGetComputeRunningProcesses_v2);
ALSO(nvmlDeviceGetPowerUsage, nvmlDeviceGetComputeRunningProcesses_v3);
ALSO(nvmlDeviceGetPowerUsage, nvmlDeviceGetGraphicsRunningProcesses_v3);
ALSO(nvmlDeviceGetPowerUsage, nvmlDeviceGetComputeMode);

EXPORTED int32_t nvmlDeviceGetTemperature(nvml_device device, int32_t sensor, uint32_t *degrees)
{
    (void)sensor;
    return put_number(device, degrees, 0);
}

/* Programs divide by it. The stand-in driver gives the same. */
EXPORTED int32_t nvmlDeviceGetClockInfo(nvml_device device, int32_t clock, uint32_t *megahertz)
{
    (void)clock;
    return put_number(device, megahertz, 1000);
}
ALSO(nvmlDeviceGetClockInfo, nvmlDeviceGetMaxClockInfo);

/* Placeholders, from which XLA estimates the cost of copies. */
EXPORTED int32_t nvmlDeviceGetCurrPcieLinkGeneration(nvml_device device, uint32_t *generation)
{
    return put_number(device, generation, 4);
}
ALSO(nvmlDeviceGetCurrPcieLinkGeneration, nvmlDeviceGetMaxPcieLinkGeneration);

EXPORTED int32_t nvmlDeviceGetCurrPcieLinkWidth(nvml_device device, uint32_t *lanes)
{
    return put_number(device, lanes, 16);
}
ALSO(nvmlDeviceGetCurrPcieLinkWidth, nvmlDeviceGetMaxPcieLinkWidth);

/* What a card with no NVLink, no fabric and no MIG answers. */
EXPORTED int32_t nvmlDeviceGetNvLinkState(void)
{
    return NVML_ERROR_NOT_SUPPORTED;
}
ALSO(nvmlDeviceGetNvLinkState, nvmlDeviceGetNvLinkCapability);
ALSO(nvmlDeviceGetNvLinkState, nvmlDeviceGetNvLinkRemoteDeviceType);
ALSO(nvmlDeviceGetNvLinkState, nvmlDeviceGetNvLinkRemotePciInfo_v2);
ALSO(nvmlDeviceGetNvLinkState, nvmlDeviceGetGpuFabricInfo);
ALSO(nvmlDeviceGetNvLinkState, nvmlDeviceGetGpuFabricInfoV);
ALSO(nvmlDeviceGetNvLinkState, nvmlDeviceGetMigMode);

EXPORTED int32_t nvmlDeviceGetP2PStatus(nvml_device device, nvml_device peer, int32_t capability,
                                        uint32_t *status)
{
    struct machine_device from, to;
    if (!describe(device, &from) || !describe(peer, &to))
        return NVML_ERROR_INVALID_ARGUMENT;
    const bool can = capability != NVML_P2P_CAPS_INDEX_NVLINK && from.profile->peer_access &&
                     to.profile->peer_access && from.profile->arch == to.profile->arch;
    return put_number(device, status, can ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_NOT_SUPPORTED);
}
