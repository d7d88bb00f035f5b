/* Opens a module of any format. This reads only its headers. */
#pragma once

#include "policy/code/common/module.h"

enum module_format {
    MODULE_UNKNOWN,
    MODULE_FATBIN,
    MODULE_CUBIN,
    MODULE_PTX
};

/* What the first bytes say that it is. */
enum module_format module_format_of(struct span bytes);

/* Bytes after the end of a fat binary are ignored. On failure there is nothing to close. */
bool module_open(struct span bytes, struct code_module *module, struct error *error);

/*
 * The driver API passes an image as a bare pointer. This follows a fat binary wrapper, if it is
 * one, and reads the length from the image's own headers. Empty if the format is not known.
 */
struct span module_bytes_at(const void *image);
