/*
 * Programs built with -rdc. Their device link leaves a fat binary of machine code alone. The PTX
 * stays in the fat binaries that went into the link, and the driver links those again for a device
 * that the machine code does not fit.
 */
#pragma once

#include "policy/code/common/module.h"

/*
 * `image` is what the program handed to the driver, and `module` was opened from it. If it is the
 * result of a device link, adds an entry for each PTX target that the driver could link. The
 * entries borrow the program's fat binaries. False if memory ran out, and the module is then
 * unchanged.
 */
bool relocatable_add_ptx(const void *image, struct code_module *module);
