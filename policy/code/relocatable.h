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

/* The fat binaries that went into the link, ending in NULL. NULL if `image` is no such result. */
const void *const *relocatable_inputs(const void *image);

/*
 * Writes an image like that one, in which each input is the fat binary at its place in `replaced`,
 * unless that is empty. Without its machine code, every device links it again. It points into
 * itself and into the program, so it must not be moved. False if memory ran out.
 */
bool relocatable_write(const void *image, const struct text *replaced, bool keeps_machine_code,
                       struct text *out);
