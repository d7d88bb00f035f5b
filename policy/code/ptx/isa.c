#include "policy/code/ptx/isa.h"

#include <stdio.h>

#include "policy/code/ptx/lexer.h"

struct row {
    const char *mnemonics; /* NULL: any that another row knows */
    const char *conditions;
    const char *words;
    uint8_t arch, version;
    uint8_t lowering;
    bool arch_specific;
};

static const struct row rows[] = {
#define ANY NULL
#define NEEDS(mnemonics, conditions, arch, version, lowering)                                      \
    {mnemonics, conditions, conditions, arch, version, LOWER_##lowering, false},
#define ONLY(mnemonics, conditions, arch, version)                                                 \
    {mnemonics, conditions, conditions, arch, version, LOWER_NEVER, true},
#define WORDS(mnemonics, words) {mnemonics, "", words, 0, 0, LOWER_NEVER, false},
#include "policy/code/ptx/isa.def"
};

/* The atomics that exist, as conditions. */
static const char *const atomic_forms[] = {
    "add u32|s32|u64|f32|f64 !v2|v4|v8|noftz",
    "add s64 async",
    "add noftz f16|f16x2|bf16|bf16x2 !v2|v4|v8",
    "inc|dec u32 !v2|v4|v8",
    "min|max u32|s32|u64|s64 !v2|v4|v8",
    "and|or|xor b32|b64 !v2|v4|v8",
    "exch b32|b64|b128 !v2|v4|v8",
    "cas b16|b32|b64|b128 !v2|v4|v8",
    "add f32 v2|v4 !noftz|shared|shared::cta",
    "add|min|max noftz f16|bf16 v2|v4|v8 !shared|shared::cta",
    "add|min|max noftz f16x2|bf16x2 v2|v4 !shared|shared::cta",
};

bool ptx_opcode_of(struct span word, struct ptx_opcode *opcode)
{
    size_t size = 0;
    for (struct ptx_lexer lexer = ptx_lexer_on(word, 0); !ptx_ended(&lexer); ptx_advance(&lexer)) {
        const struct span part = lexer.token.text;
        const bool spaced = size && lexer.token.kind != TOKEN_DOTTED;
        if (spaced + part.size >= sizeof opcode->text - size)
            return false;
        if (spaced)
            opcode->text[size++] = ' ';
        memcpy(opcode->text + size, part.data, part.size);
        size += part.size;
    }
    opcode->text[size] = '\0';
    return size > 0;
}

static struct span mnemonic_of(const struct ptx_opcode *opcode)
{
    return span_of(opcode->text, 1 + strcspn(opcode->text + 1, "."));
}

bool ptx_opcode_is(const struct ptx_opcode *opcode, const char *choices)
{
    return ptx_is_any(mnemonic_of(opcode), choices);
}

bool ptx_next_modifier(const struct ptx_opcode *opcode, struct span *modifier)
{
    const struct span last = modifier->size ? *modifier : mnemonic_of(opcode);
    const char *dot = (const char *)last.data + last.size;
    if (!*dot)
        return false;
    *modifier = span_of(dot + 1, strcspn(dot + 1, "."));
    return true;
}

/* The choices end at a space too, so that this serves for one condition among several. */
struct span ptx_modifier(const struct ptx_opcode *opcode, const char *choices)
{
    for (;;) {
        const size_t size = strcspn(choices, "| ");
        for (const char *dot = strchr(opcode->text + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
            if (dot[1] == choices[0] && strncmp(dot + 1, choices, size) == 0 &&
                (dot[1 + size] == '.' || !dot[1 + size]))
                return span_of(dot + 1, size);
        }
        if (choices[size] != '|')
            return span_of("", 0);
        choices += size + 1;
    }
}

static bool meets(const struct ptx_opcode *opcode, const char *conditions)
{
    while (*conditions) {
        const bool negated = *conditions == '!';
        if (ptx_has(opcode, conditions + negated) == negated)
            return false;
        conditions += strcspn(conditions, " ");
        conditions += *conditions == ' ';
    }
    return true;
}

static bool mentions(const char *words, struct span modifier)
{
    while (*words) {
        const size_t size = strcspn(words, "| ");
        if (size == modifier.size && memcmp(words, modifier.data, size) == 0)
            return true;
        words += size + (words[size] != '\0');
    }
    return false;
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
    if (ptx_opcode_is(opcode, "call"))
        return OP_CALL;
    if (ptx_opcode_is(opcode, "st"))
        return ptx_has(opcode, "local|param|param::func") ? OP_COMPUTE : OP_STORE;
    return ptx_opcode_is(opcode, "cp|sust|sured|wmma|wgmma|stmatrix|multimem|tcgen05|tensormap")
               ? OP_SIDE_EFFECT
               : OP_COMPUTE;
}

static bool is_atomic_form(const struct ptx_opcode *opcode)
{
    if (ptx_has(opcode, "local|const|param") ||
        (ptx_opcode_is(opcode, "red") && ptx_has(opcode, "cas|exch|acquire|acq_rel")))
        return false;
    for (size_t i = 0; i < COUNT_OF(atomic_forms); i++) {
        if (meets(opcode, atomic_forms[i]))
            return true;
    }
    return false;
}

bool ptx_is_ternary(struct span word, size_t operand_count)
{
    return operand_count == 4 && (ptx_starts(word, "min") || ptx_starts(word, "max"));
}

static void require(struct ptx_form *form, int32_t arch, int32_t version)
{
    form->min_arch = arch > form->min_arch ? arch : form->min_arch;
    form->min_version = version > form->min_version ? version : form->min_version;
}

/* Applies the rows, and returns whether they account for the mnemonic and every modifier. */
static bool apply_rows(struct ptx_form *form, bool *lowerable)
{
    const struct ptx_opcode *opcode = &form->opcode;
    const struct span mnemonic = mnemonic_of(opcode);
    bool known_mnemonic = false;
    bool explained[sizeof opcode->text] = {false}; /* by where a modifier starts */
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if ((row->mnemonics && !ptx_is_any(mnemonic, row->mnemonics)) ||
            !meets(opcode, row->conditions))
            continue;
        known_mnemonic |= row->mnemonics != NULL;
        for (struct span modifier = {0}; ptx_next_modifier(opcode, &modifier);) {
            bool *flag = &explained[(const char *)modifier.data - opcode->text];
            *flag = *flag || mentions(row->words, modifier);
        }
        if (!row->arch)
            continue;
        require(form, row->arch, row->version);
        form->arch_specific |= row->arch_specific;
        form->lowering = row->lowering;
        *lowerable &= row->lowering != LOWER_NEVER;
    }
    for (struct span modifier = {0}; ptx_next_modifier(opcode, &modifier);)
        known_mnemonic &= explained[(const char *)modifier.data - opcode->text];
    return known_mnemonic || form->arch_specific;
}

void ptx_classify(struct ptx_form *form, bool is_ternary, struct code_target target,
                  int32_t version)
{
    const struct ptx_opcode *opcode = &form->opcode;
    *form = (struct ptx_form){
        .opcode = *opcode,
        .min_arch = PTX_OLDEST_ARCH,
        .min_version = PTX_OLDEST_VERSION,
        .op_class = op_class_of(opcode),
        .is_fp64 = ptx_has(opcode, "f64") &&
                   ptx_opcode_is(opcode, "add|sub|mul|fma|mad|div|rcp|sqrt|rsqrt|min|max|mma")};
    bool lowerable = true;
    bool is_known = apply_rows(form, &lowerable);
    if (is_ternary) {
        require(form, 100, 88);
        form->lowering = LOWER_MIN_MAX;
        is_known &= ptx_has(opcode, "f32");
    }
    if (!is_known || (form->op_class == OP_ATOMIC && !is_atomic_form(opcode))) {
        require(form, target.arch, version);
        form->arch_specific |= target.suffix != 0;
        form->op_class = form->op_class == OP_COMPUTE ? OP_SIDE_EFFECT : form->op_class;
        lowerable = false;
    }
    if (!lowerable)
        form->lowering = LOWER_NEVER;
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
                             .has_fallback = form->lowering != LOWER_NEVER};
    struct span parts[COUNT_OF(order)];
    size_t size = mnemonic_of(opcode).size;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        parts[i] = ptx_modifier(opcode, order[i]);
        size += parts[i].size + (parts[i].size > 0);
    }
    /* Where not all fits, the type matters more than a cache hint. */
    const bool drop_hint = size >= sizeof use.form;
    snprintf(use.form, sizeof use.form, "%.*s", PTX_SHOWN(mnemonic_of(opcode)));
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const size_t used = strlen(use.form);
        if (parts[i].size && !(drop_hint && ptx_starts(parts[i], "L2")))
            snprintf(use.form + used, sizeof use.form - used, ".%.*s", PTX_SHOWN(parts[i]));
    }
    return use;
}
