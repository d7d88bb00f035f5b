/* Which of a module's images a device loads. */
#pragma once

#include "policy/code/common/module.h"
#include "policy/device/device.h"

/* From best to worst. */
enum choice_outcome {
    CHOICE_CUBIN,
    CHOICE_PTX,         /* compiled when it is loaded */
    CHOICE_PTX_TOO_NEW, /* error 222: the only fitting PTX is newer than the driver */
    CHOICE_NONE         /* error 209 */
};

struct image_choice {
    enum choice_outcome outcome;
    const struct code_entry *entry; /* one of the module's; NULL for CHOICE_NONE */
};

struct image_choice image_choose(const struct code_module *module, const struct device *device);

/* Whether code of this kind and target runs on that compute capability, whatever the driver. */
bool image_fits(enum code_kind kind, struct code_target target, int32_t arch);
