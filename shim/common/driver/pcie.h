/* A GPU's PCIe atomic capabilities, which only NVML tells. */
#pragma once

#include "shim/common/driver/driver.h"

/* Leaves the fields UNKNOWN where NVML is missing, too old, or does not know. */
void pcie_describe(const struct driver *driver, int32_t ordinal, struct device *device);
