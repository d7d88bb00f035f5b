/* The built-in profiles: products, and bare compute capabilities. */
#pragma once

#include "policy/base/error.h"
#include "policy/device/device.h"

/* Products first, then their MIG slices, then one profile for each compute capability. False past
 * the end. */
bool catalog_at(size_t index, struct device *device);

/*
 * Takes "t4", "NVIDIA H100 80GB HBM3", "a100-1g.10gb", "sm_86" or "8.6+PTX", each with an optional
 * "@535" driver branch. The error names near matches, if there are any.
 */
bool catalog_find(const char *name, struct device *device, struct error *error);

/* Whether both names can be one built-in GPU's. Driver branches are left aside. */
bool catalog_same_gpu(const char *name, const char *other_name);

/* Applies a driver branch, given as typed after the "@", to a profile and its id and name. */
bool catalog_apply_branch(const char *branch, struct device *device, struct error *error);
