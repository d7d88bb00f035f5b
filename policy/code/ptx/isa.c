#include "policy/code/ptx/isa.h"

#include <stdio.h>

#include "policy/code/ptx/forms.h"
#include "policy/code/ptx/lexer.h"

enum row_kind {
    ROW_NEEDS,
    ROW_ONLY,
    ROW_NAME, /* of something that is no instruction, and so has no row in forms.def */
    ROW_LOWERED
};

struct row {
    const char *mnemonics; /* NULL: any */
    const char *conditions;
    uint8_t arch, version;
    uint8_t lowering;
    uint8_t kind;
};

static const struct row rows[] = {
#define ANY NULL
#define NEEDS(mnemonics, conditions, arch, version, lowering)                                      \
    {mnemonics, conditions, arch, version, LOWER_##lowering, ROW_NEEDS},
#define ONLY(mnemonics, conditions, arch, version)                                                 \
    {mnemonics, conditions, arch, version, LOWER_NEVER, ROW_ONLY},
#define NAME(names, arch, version, lowering) {names, "", arch, version, LOWER_##lowering, ROW_NAME},
#define LOWERED(mnemonics, conditions, arch, version, lowering)                                    \
    {mnemonics, conditions, arch, version, LOWER_##lowering, ROW_LOWERED},
#include "policy/code/ptx/isa.def"
};

static bool meets(const struct ptx_opcode *opcode, size_t operand_count, const char *conditions)
{
    while (*conditions) {
        const bool negated = *conditions == '!';
        const char *choices = conditions + negated;
        const bool holds =
            *choices == '#' ? operand_count == (uint8_t)choices[1] - 48U : ptx_has(opcode, choices);
        if (holds == negated)
            return false;
        conditions += strcspn(conditions, " ");
        conditions += *conditions == ' ';
    }
    return true;
}

enum ptx_order ptx_order_of(const struct ptx_opcode *opcode)
{
    return (ptx_has(opcode, "acquire|acq_rel") ? ORDER_ACQUIRE : ORDER_RELAXED) |
           (ptx_has(opcode, "release|acq_rel") ? ORDER_RELEASE : ORDER_RELAXED);
}

enum atomic_scope ptx_scope_of(const struct ptx_opcode *opcode)
{
    return ptx_has(opcode, "sys")       ? SCOPE_SYSTEM
           : ptx_has(opcode, "cluster") ? SCOPE_CLUSTER
           : ptx_has(opcode, "cta")     ? SCOPE_BLOCK
                                        : SCOPE_DEVICE;
}

enum atomic_space ptx_space_of(const struct ptx_opcode *opcode)
{
    return ptx_has(opcode, "global")                               ? SPACE_GLOBAL
           : ptx_has(opcode, "shared|shared::cta|shared::cluster") ? SPACE_SHARED
                                                                   : SPACE_GENERIC;
}

static enum ptx_op_class op_class_of(const struct ptx_opcode *opcode)
{
    if (ptx_opcode_is(opcode, "atom|red"))
        return OP_ATOMIC;
    if (ptx_opcode_is(opcode, "mov|cvt|cvta"))
        return OP_USES_NAME;
    if (ptx_opcode_is(opcode, "tex|tld4"))
        return OP_TEXTURE;
    if (ptx_opcode_is(opcode, "call"))
        return OP_CALL;
    if (ptx_opcode_is(opcode, "st"))
        return ptx_has(opcode, "local|param|param::func") ? OP_COMPUTE : OP_STORE;
    return ptx_opcode_is(opcode, "cp|sust|sured|wmma|wgmma|stmatrix|multimem|tcgen05|tensormap")
               ? OP_SIDE_EFFECT
               : OP_COMPUTE;
}

static bool may_poll(const struct ptx_opcode *opcode)
{
    const bool reads_fresh =
        ptx_opcode_is(opcode, "ld")
            ? ptx_has(opcode, "volatile|relaxed|acquire|cg|cv")
            : ptx_opcode_is(opcode, "atom") && ptx_has(opcode, "u32|s32|b32|u64|b64");
    return reads_fresh && !ptx_has(opcode, "shared|local");
}

static void require(struct ptx_form *form, int32_t arch, int32_t version)
{
    form->min_arch = arch > form->min_arch ? arch : form->min_arch;
    form->min_version = version > form->min_version ? version : form->min_version;
}

void ptx_classify(struct ptx_form *form, size_t operand_count, struct code_target target,
                  int32_t version)
{
    const struct ptx_opcode *opcode = &form->opcode;
    *form = (struct ptx_form){
        .opcode = *opcode,
        .min_arch = PTX_OLDEST_ARCH,
        .min_version = PTX_OLDEST_VERSION,
        .fallback_arch = PTX_OLDEST_ARCH,
        .fallback_version = PTX_OLDEST_VERSION,
        .op_class = op_class_of(opcode),
        .is_trap = ptx_opcode_is(opcode, "trap|brkpt"),
        .may_poll = may_poll(opcode),
        .is_fp64 = ptx_has(opcode, "f64") &&
                   ptx_opcode_is(opcode, "add|sub|mul|fma|mad|div|rcp|sqrt|rsqrt|min|max|mma")};
    bool lowerable = true;
    bool is_known = ptx_form_is_known(opcode, operand_count);
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if ((row->mnemonics && !ptx_opcode_is(opcode, row->mnemonics)) ||
            !meets(opcode, operand_count, row->conditions))
            continue;
        form->lowering = row->lowering;
        if (row->kind == ROW_LOWERED) {
            form->fallback_arch = row->arch;
            form->fallback_version = row->version;
            lowerable = true;
            continue;
        }
        require(form, row->arch, row->version);
        form->arch_specific |= row->kind == ROW_ONLY;
        lowerable &= row->lowering != LOWER_NEVER;
        is_known |= row->kind == ROW_NAME;
    }
    if (!is_known) {
        require(form, target.arch, version);
        form->arch_specific |= target.suffix != 0;
        form->op_class = form->op_class == OP_COMPUTE ? OP_SIDE_EFFECT : form->op_class;
        lowerable = false;
    }
    if (!lowerable) {
        form->lowering = LOWER_NEVER;
        form->fallback_arch = form->min_arch;
        form->fallback_version = form->min_version;
    }
}

bool ptx_is_new_register(struct span name)
{
    /* nvcc's own registers are a few letters and a number; these all are longer. */
    if (name.size < strlen("%clusterid") || name.data[0] != '%')
        return false;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->mnemonics && row->mnemonics[0] == '%' && ptx_is_any(name, row->mnemonics))
            return true;
    }
    return false;
}

struct atomic_use ptx_atomic_use(const struct ptx_form *form)
{
    static const char *const order[] = {"async",
                                        "mmio",
                                        "relaxed|acquire|release|acq_rel",
                                        "cta|cluster|gpu|sys",
                                        "global|shared|shared::cta|shared::cluster",
                                        "add|inc|dec|min|max|and|or|xor|exch|cas",
                                        "noftz",
                                        "L2::cache_hint",
                                        "v2|v4|v8",
                                        "b16|b32|b64|b128|u32|u64|s32|s64|f32|f64",
                                        "f16|f16x2|bf16|bf16x2|u16|s16"};
    const struct ptx_opcode *opcode = &form->opcode;
    struct atomic_use use = {.scope = ptx_scope_of(opcode),
                             .space = ptx_space_of(opcode),
                             .min_arch = form->min_arch,
                             .has_fallback = form->lowering != LOWER_NEVER,
                             .fallback_arch = form->fallback_arch};
    struct span parts[COUNT_OF(order)];
    size_t size = ptx_mnemonic(opcode).size;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        parts[i] = ptx_modifier(opcode, order[i]);
        size += parts[i].size + (parts[i].size > 0);
    }
    /* Where not all fits, the type matters more than a cache hint. */
    const bool drop_hint = size >= sizeof use.form;
    snprintf(use.form, sizeof use.form, "%.*s", PTX_SHOWN(ptx_mnemonic(opcode)));
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const size_t used = strlen(use.form);
        if (parts[i].size && !(drop_hint && ptx_starts(parts[i], "L2")))
            snprintf(use.form + used, sizeof use.form - used, ".%.*s", PTX_SHOWN(parts[i]));
    }
    return use;
}
