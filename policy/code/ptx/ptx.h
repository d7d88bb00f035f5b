/* Reads a PTX text into an image. docs/atomics.md says what the analyses see, and the limits. */
#pragma once

#include "policy/code/common/image.h"

/* `parts` is as for image_read(). Close the image with image_close(); on failure it is empty. */
bool ptx_read(struct span text, uint32_t parts, struct code_image *image, struct error *error);

/*
 * A plain search, many times faster than ptx_read(). False means that no kernel would get a
 * local_atomic_line, a float_cas_line or an inserted_trap_line.
 */
bool ptx_may_have_faults(struct span text);

/* Zeros if that kernel has none, or if the text cannot be read. */
struct narrow_index ptx_narrow_index(struct span text, const char *symbol);
