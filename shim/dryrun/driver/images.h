/* The image that each device would load from what a program handed over. */
#pragma once

#include "policy/code/common/image.h"
#include "shim/dryrun/driver/gpu.h"

struct chosen_image {
    CUresult status;          /* why the device has none */
    struct code_image *image; /* devices with the same choice share it */
};

/* One for each device. They keep nothing of the bytes. */
CUresult images_open(struct span bytes, struct chosen_image **images);
void images_close(struct chosen_image *images);

CUresult images_read_file(const char *path, struct text *bytes);
