#include "shim/cli/audit/inventory.h"

#include <stdlib.h>

/* A module's images mostly hold the same kernels, so each name is demangled once, for the first. */
struct names {
    const struct code_image *image;
    struct text *texts; /* for each of its kernels; NULL if memory ran out */
};

static void write_kernel(struct output *output, const char *object, const struct code_image *image,
                         const struct code_kernel *kernel, struct names *names)
{
    const struct code_kernel *twin =
        names->texts ? image_kernel(names->image, kernel->symbol) : NULL;
    struct text *name = twin ? &names->texts[twin - names->image->kernels] : NULL;
    if (name && !name->size)
        record_demangle(name, kernel->symbol);

    struct kernel_description described = {0};
    struct code_kernel nameless = *kernel;
    nameless.symbol = NULL;
    if (name && !name->failed && kernel_describe(&described, object, image, &nameless)) {
        described.row.symbol = kernel->symbol;
        described.row.kernel = text_string(name);
        output_kernel_row(output, &described.row);
    } else {
        output_kernel(output, object, image, kernel);
    }
    kernel_description_close(&described);
}

/* One row for each architecture for which the kernel was compiled. */
static void write_compiled(struct output *output, const char *object, const struct survey *survey,
                           size_t device)
{
    const struct device *devices = survey->plan->devices;
    const struct survey_estimates *estimates = &survey->estimates[device];
    for (size_t i = 0; i < device; i++) {
        if (devices[i].arch == devices[device].arch &&
            survey->estimates[i].image == estimates->image)
            return;
    }
    for (size_t k = 0; estimates->image && k < estimates->image->kernel_count; k++) {
        if (!estimates->facts[k].is_estimate)
            continue;
        const struct code_image image = {.target = {.arch = devices[device].arch}};
        struct code_kernel kernel = estimates->image->kernels[k];
        struct kernel_description described;
        kernel_facts_take_usage(&kernel.facts, &estimates->facts[k]);
        if (kernel_describe(&described, object, &image, &kernel)) {
            described.row.kind = "jit";
            output_kernel_row(output, &described.row);
        }
        kernel_description_close(&described);
    }
}

void inventory_write(struct output *output, const char *object, const struct survey *survey)
{
    struct names names = {0};
    for (size_t i = 0; i < survey->module.count; i++) {
        const struct code_image *image = &survey->images[i].image;
        if (!names.image && image->kernel_count)
            names = (struct names){image, calloc(image->kernel_count, sizeof *names.texts)};
        for (size_t k = 0; k < image->kernel_count; k++)
            write_kernel(output, object, image, &image->kernels[k], &names);
    }
    for (size_t k = 0; names.texts && k < names.image->kernel_count; k++)
        text_close(&names.texts[k]);
    free(names.texts);
    for (size_t i = 0; survey->estimates && i < survey->plan->device_count; i++)
        write_compiled(output, object, survey, i);
}
