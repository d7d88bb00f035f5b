#include "shim/common/record/kernel.h"

#include <stdlib.h>

#include "shim/common/record/demangle.h"

static int64_t number_of(int64_t fact)
{
    return known(fact) ? fact : NO_NUMBER;
}

bool kernel_describe(struct kernel_description *described, const char *object,
                     const struct code_image *image, const struct code_kernel *kernel)
{
    const struct kernel_behaviour *behaviour = &kernel->behaviour;
    *described = (struct kernel_description){
        .arch = code_target_name(image->target),
        .forms = calloc(behaviour->atomic_count + 1, sizeof *described->forms)};
    if (!described->forms)
        return false;
    for (size_t i = 0; i < behaviour->atomic_count; i++)
        described->forms[i] = behaviour->atomics[i].form;
    described->row = (struct kernel_record){
        .kernel = record_kernel_name(&described->name, NULL, kernel->symbol),
        .symbol = kernel->symbol,
        .object = object,
        .kind = image->kind == CODE_PTX ? "ptx" : "cubin",
        .arch = described->arch.text,
        .registers = number_of(kernel->facts.registers),
        .shared = number_of(kernel->facts.static_shared),
        .atomics_known = behaviour->known,
        .atomics = {described->forms, behaviour->atomic_count},
    };
    return true;
}

void kernel_description_close(struct kernel_description *described)
{
    text_close(&described->name);
    free(described->forms);
}
