#include "policy/code/relocatable.h"

#include <stdlib.h>

#include "policy/code/fatbin/fatbin.h"
#include "policy/code/module_read.h"

enum {
    WRAPPER_OF_LINK = 2,
    MOST_TARGETS = 16
};

struct wrapper {
    uint32_t magic;
    uint32_t version;
    const void *fat_binary;
    const void *const *inputs; /* ends in NULL */
};

struct inputs {
    struct code_module *items;
    size_t count;
    int32_t linked_arch; /* the newest that the link was made for */
};

static int32_t newest_cubin(const struct code_module *module)
{
    int32_t newest = 0;
    for (size_t i = 0; i < module->count; i++)
        if (module->entries[i].kind == CODE_CUBIN && module->entries[i].target.arch > newest)
            newest = module->entries[i].target.arch;
    return newest;
}

/* Such as libcudadevrt.a, which has machine code for every GPU and so needs no PTX. */
static bool is_library(const struct inputs *inputs, size_t index)
{
    return newest_cubin(&inputs->items[index]) > inputs->linked_arch;
}

/* The newest PTX of an input that runs wherever `target` does. */
static const struct code_entry *ptx_for(const struct code_module *input, struct code_target target)
{
    const struct code_entry *best = NULL;
    for (size_t i = 0; i < input->count; i++) {
        const struct code_entry *entry = &input->entries[i];
        const bool is_same =
            entry->target.arch == target.arch && entry->target.suffix == target.suffix;
        if (entry->kind == CODE_PTX &&
            (is_same || (!entry->target.suffix && entry->target.arch <= target.arch)) &&
            (is_same || !best || entry->target.arch > best->target.arch))
            best = entry;
    }
    return best;
}

static size_t list_targets(const struct inputs *inputs, struct code_target *targets)
{
    bool only_libraries = true;
    for (size_t i = 0; i < inputs->count; i++)
        only_libraries &= is_library(inputs, i);
    size_t count = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        const struct code_module *input = &inputs->items[i];
        for (size_t k = 0; (only_libraries || !is_library(inputs, i)) && k < input->count; k++) {
            const struct code_target target = input->entries[k].target;
            size_t at = 0;
            while (at < count &&
                   (targets[at].arch != target.arch || targets[at].suffix != target.suffix))
                at++;
            if (input->entries[k].kind == CODE_PTX && at == count && count < MOST_TARGETS)
                targets[count++] = target;
        }
    }
    return count;
}

/* Fills `parts`, which has a place for each input. False if an input has no code for the target. */
static bool join(const struct inputs *inputs, struct code_target target, struct code_entry *parts,
                 struct code_entry *joined)
{
    *joined = (struct code_entry){.kind = CODE_PTX,
                                  .target = target,
                                  .codec = CODEC_JOINED,
                                  .size = strlen(JOINED_PTX_MARK),
                                  .parts = parts};
    for (size_t i = 0; i < inputs->count; i++) {
        const struct code_entry *ptx = ptx_for(&inputs->items[i], target);
        if (!ptx && inputs->items[i].count && !is_library(inputs, i))
            return false;
        if (!ptx)
            continue;
        parts[joined->part_count++] = *ptx;
        if (__builtin_add_overflow(joined->size, ptx->size, &joined->size))
            return false;
        joined->ptx_version = (int32_t)max64(joined->ptx_version, ptx->ptx_version);
        joined->record = ptx->record;
    }
    return joined->part_count > 0;
}

static bool add_entries(const struct inputs *inputs, struct code_module *module)
{
    struct code_target targets[MOST_TARGETS];
    const size_t count = list_targets(inputs, targets);
    if (!count)
        return true;
    /* The parts follow the entries in one block, which module_close() frees. */
    struct code_entry *entries =
        realloc(module->entries, (module->count + count * (1 + inputs->count)) * sizeof *entries);
    if (!entries)
        return false;
    module->entries = entries;
    struct code_entry *parts = entries + module->count + count;
    for (size_t i = 0; i < count; i++)
        module->count +=
            join(inputs, targets[i], parts + i * inputs->count, &entries[module->count]);
    return true;
}

const void *const *relocatable_inputs(const void *image)
{
    const struct wrapper *wrapper = image;
    const bool is_link = image && module_bytes_at(image).data != image &&
                         wrapper->magic == FATBIN_WRAPPER_MAGIC &&
                         wrapper->version == WRAPPER_OF_LINK;
    return is_link ? wrapper->inputs : NULL;
}

bool relocatable_write(const void *image, const struct text *replaced, bool keeps_machine_code,
                       struct text *out)
{
    static const struct fatbin_header nothing = {FATBIN_MAGIC, 1, sizeof nothing, 0};
    struct wrapper wrapper = *(const struct wrapper *)image;
    size_t count = 0;
    while (wrapper.inputs[count])
        count++;
    text_clear(out);
    text_append(out, &wrapper, sizeof wrapper);
    text_append(out, (const void *)wrapper.inputs, (count + 1) * sizeof *wrapper.inputs);
    size_t at = out->size;
    for (size_t i = 0; i < count; i++)
        text_append(out, replaced[i].data, replaced[i].size);
    if (out->failed)
        return false;
    const void **inputs = (const void **)(out->data + sizeof wrapper);
    for (size_t i = 0; i < count; at += replaced[i++].size)
        inputs[i] = replaced[i].size ? out->data + at : inputs[i];
    wrapper.inputs = inputs;
    wrapper.fat_binary = keeps_machine_code ? wrapper.fat_binary : &nothing;
    memcpy(out->data, &wrapper, sizeof wrapper);
    return true;
}

bool relocatable_add_ptx(const void *image, struct code_module *module)
{
    const void *const *fat_binaries = relocatable_inputs(image);
    if (!fat_binaries)
        return true;
    struct inputs inputs = {.linked_arch = newest_cubin(module)};
    while (fat_binaries[inputs.count])
        inputs.count++;
    inputs.items = calloc(inputs.count + 1, sizeof *inputs.items);
    if (!inputs.items)
        return false;
    bool readable = true;
    for (size_t i = 0; readable && i < inputs.count; i++)
        readable = module_open(module_bytes_at(fat_binaries[i]), &inputs.items[i], NULL);
    const bool ok = !readable || add_entries(&inputs, module);
    for (size_t i = 0; i < inputs.count; i++)
        module_close(&inputs.items[i]);
    free(inputs.items);
    return ok;
}
