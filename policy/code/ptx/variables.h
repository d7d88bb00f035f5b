/* The __device__, __constant__ and __managed__ variables of a PTX text. */
#pragma once

#include "policy/code/ptx/index.h"

enum {
    PTX_MAX_INITIAL_BYTES = 1 << 30 /* of all variables that have an initialiser */
};

/*
 * Fills the image's variables. An address, which only a loader knows, reads as 0. What was read
 * before a failure stays in the image, for image_close().
 */
bool ptx_read_variables(const struct ptx_index *index, struct code_image *image,
                        struct error *error);
