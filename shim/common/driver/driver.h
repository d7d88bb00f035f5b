/* The driver, as far as cuvet calls it, and what it says of its devices. */
#pragma once

#include <cudaTypedefs.h>

#include "policy/device/device.h"

/*
 * No member is NULL: a call that this driver is too old to have answers CUDA_ERROR_NOT_SUPPORTED.
 * The library stays loaded for good.
 */
struct driver {
#define CALL(member, symbol, type) type member;
#include "shim/common/driver/driver_calls.def"
#undef CALL
    /* Only the dry run's stand-in has this: the profile that it answers from. */
    const struct device *(*dry_run_device)(int32_t ordinal);
};

/* False if there is no driver; or, unless `load`, if the process has not loaded it already. */
bool driver_open(struct driver *driver, bool load);

/* As cuDriverGetVersion gives it, or UNKNOWN. */
int64_t driver_version(const struct driver *driver);

/* "CUDA_ERROR_INVALID_VALUE". Never NULL. */
const char *driver_error_name(const struct driver *driver, int32_t status);

/* The profile that the driver answers from, if it has one. This needs no cuInit. */
const struct device *driver_profile(const struct driver *driver, int32_t ordinal);

/* Creates no context. Leaves the peer and PCIe fields UNKNOWN. */
bool driver_describe(const struct driver *driver, int32_t ordinal, struct device *device);

/* A CUdevice_P2PAttribute from one device to another, or UNKNOWN. */
int64_t driver_peer_flag(const struct driver *driver, CUdevice_P2PAttribute attribute, int32_t from,
                         int32_t to);
