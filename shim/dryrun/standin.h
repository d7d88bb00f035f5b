/* What the stand-ins of a dry run and the shim above them offer each other, beyond CUDA's API. */
#pragma once

#include "policy/device/device.h"

/*
 * Exported by the stand-in driver: the profile behind a device ordinal, with UNKNOWN where the
 * driver API answers with a placeholder. NULL if there is no such device. Needs no cuInit.
 */
__attribute__((visibility("default"))) const struct device *cuvet_dry_run_device(int32_t ordinal);

/*
 * Exported by libcuvet.so, so that what a dry run cannot do reaches the log and the summary.
 * Where it is missing, the stand-ins write to stderr.
 */
__attribute__((visibility("default"))) void cuvet_dry_run_trouble(const char *message);
