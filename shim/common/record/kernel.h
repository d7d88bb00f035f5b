/* Makes the `kernel` record of one kernel in one image. */
#pragma once

#include "policy/code/common/image.h"
#include "shim/common/record/types.h"

/* A row, and the memory that it borrows from. Close it even if describing failed. */
struct kernel_description {
    struct kernel_record row;
    struct text name;
    struct phrase arch;
    const char **forms;
};

/* False if memory ran out. */
bool kernel_describe(struct kernel_description *described, const char *object,
                     const struct code_image *image, const struct code_kernel *kernel);
void kernel_description_close(struct kernel_description *described);
