#include "policy/code/common/image.h"

#include <stdlib.h>

static int compare_kernels(const void *a, const void *b)
{
    return strcmp(((const struct code_kernel *)a)->symbol, ((const struct code_kernel *)b)->symbol);
}

static int compare_symbol(const void *symbol, const void *kernel)
{
    return strcmp(symbol, ((const struct code_kernel *)kernel)->symbol);
}

void image_sort(struct code_image *image)
{
    if (image->kernel_count)
        qsort(image->kernels, image->kernel_count, sizeof *image->kernels, compare_kernels);
}

void image_add_import(struct code_image *image, struct span name)
{
    static const char *const names[] = {[IMPORTS_PRINTF] = "vprintf",
                                        [IMPORTS_ASSERT] = "__assertfail",
                                        [IMPORTS_MALLOC] = "malloc"};
    for (size_t i = image->imports + 1; i < COUNT_OF(names); i++)
        if (name.size == strlen(names[i]) && memcmp(name.data, names[i], name.size) == 0)
            image->imports = (enum driver_function)i;
}

void image_close(struct code_image *image)
{
    if (!image)
        return;
    for (size_t i = 0; i < image->kernel_count; i++) {
        free(image->kernels[i].symbol);
        free(image->kernels[i].parameters);
        free(image->kernels[i].behaviour.atomics);
        free(image->kernels[i].behaviour.features);
    }
    for (size_t i = 0; i < image->variable_count; i++) {
        free(image->variables[i].symbol);
        free(image->variables[i].initial);
    }
    free(image->kernels);
    free(image->variables);
    *image = (struct code_image){0};
}

const struct code_kernel *image_kernel(const struct code_image *image, const char *symbol)
{
    if (!image->kernel_count)
        return NULL;
    return bsearch(symbol, image->kernels, image->kernel_count, sizeof *image->kernels,
                   compare_symbol);
}
