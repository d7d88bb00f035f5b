/* What the stand-in needs of nvml.h. tests/frameworks/test_library_tables.py compares the two. */
#pragma once

#include "policy/base/base.h"

enum {
#define CONSTANT(name, value) name = (value),
#include "shim/dryrun/libraries/nvml/constants.def"
#undef CONSTANT
};

/* nvmlMemory_t */
struct nvml_memory {
    uint64_t total, free, used;
};

/* nvmlMemory_v2_t */
struct nvml_memory_v2 {
    uint32_t version;
    uint64_t total, reserved, free, used;
};

/* nvmlPciInfo_t */
struct nvml_pci {
    char short_id[16];
    uint32_t domain, bus, device, product, subsystem;
    char id[32];
};

/* nvmlUtilization_t */
struct nvml_load {
    uint32_t gpu, memory;
};
