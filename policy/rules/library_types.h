/* The rules on the data types that a program hands to NVIDIA's libraries. */
#pragma once

#include "policy/device/device.h"
#include "policy/rules/rule.h"

/* Those that not every device has. */
enum type_family {
    TYPE_ORDINARY,
    TYPE_BF16,
    TYPE_FP8,
    TYPE_FP6,
    TYPE_FP4
};

/* type-unsupported or slow-type, for arithmetic in this type by a library such as "cuBLAS". */
void library_judge_type(const struct device *device, const char *library, enum type_family family,
                        struct verdicts *verdicts);

/* The type in which a library's kernel multiplies, as far as its name shows. */
enum type_family library_kernel_type(const char *symbol);
