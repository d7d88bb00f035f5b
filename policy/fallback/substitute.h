/* Whether a user's own kernel can stand in for another. */
#pragma once

#include "policy/code/common/image.h"

/* Both images must have been read with READ_VARIABLES. The error says why not. */
bool substitute_fits(const struct code_image *original_image, const struct code_kernel *original,
                     const struct code_image *substitute_image,
                     const struct code_kernel *substitute, struct error *error);

/*
 * Appends PTX that every GPU loads, with the image's variables and none of its kernels. It takes
 * the place of a module that cannot be loaded, so that the program gets as far as naming a kernel.
 */
void substitute_write_hollow(const struct code_image *image, struct text *out);
