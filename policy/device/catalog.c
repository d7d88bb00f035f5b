#include "policy/device/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "policy/base/words.h"
#include "policy/device/driver_branch.h"

struct product {
    const char *id;
    const char *name;
    int64_t arch;
    int64_t sm_count;
    int64_t total_memory;
    int64_t host_native_atomics;
    int64_t concurrent_managed;
    int64_t pageable_access;
    int64_t cooperative_launch;
};

/* h100 and h200 were measured on x86 hosts. The rest are from public device dumps and manuals. */
#define U UNKNOWN
/* clang-format off */
static const struct product products[] = {
    {"gtx1080ti", "GTX 1080 Ti",              61,  28,  11713708032, U, U, U, U},
    {"p100",      "P100 SXM2 16GB",           60,  56,  17066885120, U, U, U, U},
    {"v100",      "V100 SXM2 16GB",           70,  80,  16935682048, U, 1, U, 1},
    {"v100-32gb", "V100 PCIe 32GB",           70,  80,  34079637504, 0, U, U, U},
    {"t4",        "T4",                       75,  40,  15835660288, 0, 1, 0, 1},
    {"rtx2080ti", "RTX 2080 Ti",              75,  68,  11523260416, U, U, U, U},
    {"a100-40gb", "A100 SXM4 40GB",           80, 108,  42298834944, U, U, U, U},
    {"a100",      "A100 SXM4 80GB",           80, 108,  85198045184, 0, 1, 0, 1},
    {"a10",       "A10",                      86,  72,  23696375808, U, U, U, 1},
    {"rtx3090",   "RTX 3090",                 86,  82,  25447170048, U, U, U, 1},
    {"l4",        "L4",                       89,  58,  23612293120, U, U, U, 1},
    {"l40s",      "L40S",                     89, 142,  47576711168, 0, U, 1, 1},
    {"rtx4090",   "RTX 4090",                 89, 128,  25250627584, U, U, U, U},
    {"h100",      "H100 SXM 80GB",            90, 132,  85017493504, 0, 1, 0, 1},
    {"h100-pcie", "H100 PCIe",                90, 114,  85045477376, U, 1, U, 1},
    {"h200",      "H200",                     90, 132, 150109880320, 0, 1, 0, 1},
    {"gh200",     "GH200 480GB",              90, 132, 102005473280, 1, 1, 1, 1},
    {"b200",      "B200",                    100, 148, 191502876672, U, U, U, U},
    {"rtx5090",   "RTX 5090",                120, 170,  33668857856, 0, 1, 0, 1},
    {"nano",      "Jetson Nano (Tegra X1)",   53,   1,   4157145088, U, U, U, U},
    {"xavier",    "Jetson Xavier",            72,   8,  16462909440, U, U, U, U},
    {"orin",      "Jetson Orin, 8 SM 16GB",   87,   8,  15189422080, 1, 0, U, 1},
    {"orin-32gb", "Jetson Orin, 16 SM 32GB",  87,  16,  32110190592, U, U, U, 1},
    {"thor",      "Jetson Thor",             110,   U,            U, 1, 1, 1, U},
    {"gb10",      "DGX Spark (GB10)",        121,  48, 128523960320, 1, 1, 1, 1},
};
/* clang-format on */
#undef U

static void describe(const struct product *product, struct device *device)
{
    device_for_arch((int32_t)product->arch, device);
    snprintf(device->id, sizeof device->id, "%s", product->id);
    snprintf(device->name, sizeof device->name, "%s", product->name);
    device->sm_count = product->sm_count;
    device->total_memory = product->total_memory;
    device->host_native_atomics = product->host_native_atomics;
    device->concurrent_managed = product->concurrent_managed;
    device->pageable_access = product->pageable_access;
    device->cooperative_launch = product->cooperative_launch;
    /* The one card whose every attribute has been read. */
    if (strcmp(product->id, "h100") == 0) {
        device->host_pointer_for_registered = device->memory_pools = 1;
        device->direct_managed = 0;
        device->copy_engines = 3;
    }
}

bool catalog_at(size_t index, struct device *device)
{
    if (index < COUNT_OF(products)) {
        describe(&products[index], device);
        return true;
    }
    const int32_t arch = arch_at(index - COUNT_OF(products));
    if (arch)
        device_for_arch(arch, device);
    return arch != 0;
}

/* The products that the driver calls by neither their id nor their name. */
static bool has_driver_name(const struct device *device, const char *name)
{
    static const struct {
        const char *id, *name;
    } names[] = {{"h100", "H100 80GB HBM3"}, {"nano", "Tegra X1"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!strcmp(device->id, names[i].id) && words_equal(name, names[i].name))
            return true;
    }
    return false;
}

static bool has_name(const struct device *device, const char *name)
{
    char capability[32];
    snprintf(capability, sizeof capability, "%d.%d", device->arch / 10, device->arch % 10);
    const bool is_capability = strncmp(device->id, "sm_", 3) == 0;
    return words_equal(name, device->id) || words_equal(name, device->name) ||
           has_driver_name(device, name) || (is_capability && words_equal(name, capability));
}

/* nvidia-smi says "Tesla T4" and "NVIDIA GeForce RTX 4090". */
static const char *without_brands(const char *name)
{
    static const char *const brands[] = {"NVIDIA", "GeForce", "Tesla"};
    for (size_t i = 0; i < COUNT_OF(brands); i++) {
        const size_t length = strlen(brands[i]);
        if (strncasecmp(name, brands[i], length) == 0 && name[length])
            name += length + strspn(name + length, " -_");
    }
    return name;
}

static bool fail_with_nearest(const char *name, struct error *error)
{
    if (strchr(name, ','))
        return error_set(error, "'%s' is a list, where one device is wanted", name);
    struct nearest nearest = {.typed = without_brands(name)};
    char capabilities[32][16];
    for (size_t i = 0; i < COUNT_OF(products); i++)
        nearest_offer(&nearest, products[i].id);
    for (size_t i = 0; i < COUNT_OF(capabilities) && arch_at(i); i++) {
        snprintf(capabilities[i], sizeof capabilities[i], "sm_%d", arch_at(i));
        nearest_offer(&nearest, capabilities[i]);
    }
    return error_set(error, "unknown device '%s'%s ('cuvet devices --list' names them all)", name,
                     nearest_phrase(&nearest).text);
}

bool catalog_find(const char *name, struct device *device, struct error *error)
{
    const char *at = strchr(name, '@');
    char bare[128];
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(name, "@"), name);
    for (size_t i = 0; catalog_at(i, device); i++) {
        if (has_name(device, without_brands(bare)))
            return !at || catalog_apply_branch(at + 1, device, error);
    }
    return fail_with_nearest(bare, error);
}

static void append_branch(char *string, size_t size, int32_t branch)
{
    const size_t length = (size_t)min64((int64_t)strcspn(string, "@"), (int64_t)size - 16);
    snprintf(string + length, size - length, "@%d", branch);
}

bool catalog_apply_branch(const char *branch, struct device *device, struct error *error)
{
    char *end;
    const long number = strtol(branch, &end, 10);
    /* A whole driver version, as nvidia-smi prints it, will do. */
    if (*end == '.')
        end += strspn(end, ".0123456789");
    if (end[strspn(end, " \t")] || number < OLDEST_BRANCH || number > 999)
        return error_set(error, "'@%s' is not a driver branch; give one from %d on, such as @535",
                         branch, OLDEST_BRANCH);
    device->cuda_version = branch_cuda_version(number);
    if (known(device->cuda_version) && device->cuda_version < 12010)
        device->parameter_bytes = 4096;
    append_branch(device->id, sizeof device->id, (int32_t)number);
    append_branch(device->name, sizeof device->name, (int32_t)number);
    return true;
}
