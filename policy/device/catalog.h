/* The built-in profiles: products, and bare compute capabilities. */
#pragma once

#include "policy/base/error.h"
#include "policy/device/device.h"

/* Products first, then one profile for each compute capability. False past the end. */
bool catalog_at(size_t index, struct device *device);

/*
 * Takes "t4", "RTX 4090", "sm_86" or "8.6", each with an optional "@535" driver branch.
 * The error names the nearest matches.
 */
bool catalog_find(const char *name, struct device *device, struct error *error);

/* Applies a driver branch, given as typed after the "@", to a profile and its id and name. */
bool catalog_apply_branch(const char *branch, struct device *device, struct error *error);
