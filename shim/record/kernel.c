/* A kernel of an image, as a record. */
#include <stdlib.h>

#include "shim/record/record.h"

static int64_t number_of(int64_t fact)
{
    return known(fact) ? fact : NO_NUMBER;
}

void record_kernel(struct text *out, const struct record_style *style, const char *object,
                   const struct code_image *image, const struct code_kernel *kernel)
{
    const struct kernel_behaviour *behaviour = &kernel->behaviour;
    const char **forms = calloc(behaviour->atomic_count + 1, sizeof *forms);
    struct text name = {0};
    record_demangle(&name, kernel->symbol);
    if (forms && !name.failed) {
        for (size_t i = 0; i < behaviour->atomic_count; i++)
            forms[i] = behaviour->atomics[i].form;
        const struct phrase arch = code_target_name(image->target);
        const struct kernel_record row = {
            .kernel = text_string(&name),
            .symbol = kernel->symbol,
            .object = object,
            .kind = image->kind == CODE_PTX ? "ptx" : "cubin",
            .arch = arch.text,
            .registers = number_of(kernel->facts.registers),
            .shared = number_of(kernel->facts.static_shared),
            .atomics_known = behaviour->known,
            .atomics = {forms, behaviour->atomic_count},
        };
        record_kernel_row(out, style, &row);
    } else {
        out->failed = true;
    }
    text_close(&name);
    free(forms);
}
