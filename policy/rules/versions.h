/* Code that is newer than a driver, and drivers, GPUs and code that are newer than cuvet. */
#pragma once

#include "policy/code/common/module.h"
#include "policy/device/device.h"
#include "policy/rules/rule.h"

/* Whether the entry is compressed in a way that the device's driver cannot undo, and the verdict.
 */
bool version_lacks_codec(const struct device *device, const struct code_entry *entry);
void version_judge_codec(const struct device *device, struct verdicts *verdicts);

/* Whether it is PTX of a version that cuvet does not know, for a driver that may compile it. */
bool version_is_unknown_ptx(const struct device *device, const struct code_entry *entry);
void version_note_unknown_ptx(struct verdicts *verdicts);

/* Adds an `unchecked` note, and returns true, if the GPU or its driver is newer than cuvet. */
bool version_note_unknown_device(const struct device *device, struct verdicts *verdicts);
