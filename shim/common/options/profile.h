/*
 * Device profiles as INI files, keyed by device_fields. A key that is left out takes what the
 * compute capability implies; one that reads `unknown` stays unknown.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/device/device.h"
#include "shim/common/options/string_list.h"

/* Appends a profile that profile_parse() reads back to the same name and numbers. */
void profile_write(struct text *out, const struct device *device);

/* `path` becomes the device's id. The error names it, and the first bad line. */
bool profile_parse(const char *path, struct span bytes, struct device *device, struct error *error);

/* Warns of each size that was probably typed in another unit. */
void profile_check_sizes(const char *path, const struct device *device,
                         struct input_errors *input_errors);
