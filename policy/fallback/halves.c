/*
 * All goes through f32, which has more than twice the digits of either type, so that rounding a
 * sum or a product twice gives what rounding once would. Where that is not enough (fma, and
 * conversion from wider types) the first rounding is to odd, which always has that property.
 */
#include "policy/fallback/halves.h"

#define HALF_TYPES "f16|f16x2|bf16|bf16x2"

static void flush_half(struct emitter *emitter, const char *half)
{
    emit(emitter,
         "{ .reg .b16 #exponent; .reg .pred #tiny; and.b16 #exponent, %s, 0x7c00;"
         "setp.eq.b16 #tiny, #exponent, 0; @#tiny and.b16 %s, %s, 0x8000; } ",
         half, half, half);
}

static void widen(struct emitter *emitter, bool is_bf16, const char *wide, const char *half)
{
    if (is_bf16)
        emit(emitter, "cvt.u32.u16 %s, %s; shl.b32 %s, %s, 16;", wide, half, wide, wide);
    else
        emit(emitter, "cvt.f32.f16 %s, %s;", wide, half);
}

/* `mode` is the letter after the r of .rn, .rz, .rm or .rp. */
static void narrow(struct emitter *emitter, bool is_bf16, char mode, const char *half,
                   const char *wide)
{
    if (!is_bf16 || (emitter->arch >= 80 && (mode == 'n' || mode == 'z'))) {
        emit(emitter, "cvt.r%c.%s.f32 %s, %s;", mode, is_bf16 ? "bf16" : "f16", half, wide);
        return;
    }
    emit(emitter, "{ .reg .b32 #bits, #bias; .reg .pred #nan; mov.b32 #bits, %s;", wide);
    if (mode == 'n')
        emit(emitter, "bfe.u32 #bias, #bits, 16, 1; add.u32 #bias, #bias, 0x7fff;");
    else
        emit(emitter, "slct.b32.s32 #bias, %d, %d, #bits;", mode == 'p' ? 0xffff : 0,
             mode == 'm' ? 0xffff : 0);
    emit(emitter,
         "add.u32 #bits, #bits, #bias; shr.u32 #bits, #bits, 16; setp.nan.f32 #nan, %s, %s;"
         "selp.b32 #bits, 0x7fff, #bits, #nan; cvt.u16.u32 %s, #bits; } ",
         wide, wide, half);
}

/* Rounds towards zero, and sets the last bit if that lost anything. */
static void round_to_odd(struct emitter *emitter, const char *mnemonic, const char *types,
                         const char *wide, const char *operands)
{
    emit(emitter, "{ .reg .b32 #down, #up; .reg .pred #inexact;");
    emit(emitter, "%s.rm%s #down, %s;", mnemonic, types, operands);
    emit(emitter, "%s.rp%s #up, %s;", mnemonic, types, operands);
    emit(emitter, "%s.rz%s %s, %s;", mnemonic, types, wide, operands);
    emit(emitter, "setp.ne.f32 #inexact, #down, #up; @#inexact or.b32 %s, %s, 1; } ", wide, wide);
}

/* Sets #wide0... from the lower (0) or upper (1) half of each operand. */
static void widen_operands(struct emitter *emitter, const struct half_operation *operation,
                           const char *const operands[], size_t part)
{
    static const char *const wide[] = {"#wide0", "#wide1", "#wide2"};
    for (size_t i = 0; i < operation->operand_count && i < COUNT_OF(wide); i++) {
        if (operation->is_pair)
            emit(emitter, "{ .reg .b16 #spare; mov.b32 {%s}, %s; } ",
                 part ? "#spare, #half" : "#half, #spare", operands[i]);
        else
            emit(emitter, "mov.b16 #half, %s;", operands[i]);
        if (operation->flush)
            flush_half(emitter, "#half");
        widen(emitter, operation->is_bf16, wide[i], "#half");
    }
}

static void compute(struct emitter *emitter, const struct half_operation *operation,
                    const char *half)
{
    const char *name = operation->name;
    if (operation->keep_nan)
        emit(emitter, "setp.nan.f32 #unordered, #wide0, #wide1;");
    if (operation->operand_count == 3)
        round_to_odd(emitter, "fma", ".f32", "#wide0", "#wide0, #wide1, #wide2");
    else if (operation->operand_count == 1)
        emit(emitter, "%s.f32 #wide0, #wide0;", name);
    else
        emit(emitter, "%s%s.f32 #wide0, #wide0, #wide1;", name,
             strcmp(name, "min") == 0 || strcmp(name, "max") == 0 ? "" : ".rn");
    if (operation->saturate)
        emit(emitter, "cvt.sat.f32.f32 #wide0, #wide0;");
    /* A result is flushed if, rounded to a full 11 bits, it is below the least normal f16. */
    if (operation->flush)
        emit(emitter, "{ .reg .b32 #size; .reg .pred #tiny; and.b32 #size, #wide0, 0x7fffffff;"
                      "setp.lt.u32 #tiny, #size, 0x387ff000;"
                      "@#tiny and.b32 #wide0, #wide0, 0x80000000; } ");
    narrow(emitter, operation->is_bf16, 'n', half, "#wide0");
    if (operation->keep_nan)
        emit(emitter, "@#unordered mov.b16 %s, 0x7fff;", half);
    if (operation->relu) /* the only NaN left is positive */
        emit(emitter, "max.s16 %s, %s, 0;", half, half);
}

/* The plain operations that atomics need, where the target has them or something as good. */
static bool apply_natively(struct emitter *emitter, const struct half_operation *operation,
                           const char *result, const char *const operands[])
{
    const bool adds = strcmp(operation->name, "add") == 0;
    const bool picks = strcmp(operation->name, "min") == 0 || strcmp(operation->name, "max") == 0;
    const char *type = operation->is_bf16 ? "bf16" : "f16", *pair = operation->is_pair ? "x2" : "";
    if (!(adds || picks) || operation->flush || operation->saturate || operation->keep_nan)
        return false;
    if (emitter->arch >= (picks ? 80 : operation->is_bf16 ? 90 : 53))
        emit(emitter, "%s%s.%s%s %s, %s, %s;", operation->name, adds ? ".rn" : "", type, pair,
             result, operands[0], operands[1]);
    else if (emitter->arch >= 80)
        emit(emitter, "{ .reg .b%s #one; mov.b%s #one, %s; fma.rn.bf16%s %s, %s, #one, %s; } ",
             *pair ? "32" : "16", *pair ? "32" : "16", *pair ? "0x3f803f80" : "0x3f80", pair,
             result, operands[0], operands[1]);
    else
        return false;
    return true;
}

void half_apply(struct emitter *emitter, const struct half_operation *operation, const char *result,
                const char *const operands[])
{
    if (apply_natively(emitter, operation, result, operands))
        return;
    emit(emitter, "{ .reg .b16 #half, #low; .reg .b32 #wide<3>; .reg .pred #unordered;");
    widen_operands(emitter, operation, operands, 0);
    compute(emitter, operation, operation->is_pair ? "#low" : result);
    if (operation->is_pair) {
        widen_operands(emitter, operation, operands, 1);
        compute(emitter, operation, "#half");
        emit(emitter, "mov.b32 %s, {#low, #half};", result);
    }
    emit(emitter, "} ");
}

static struct half_operation operation_of(const struct ptx_opcode *opcode, struct span type)
{
    return (struct half_operation){.operand_count = 2,
                                   .is_bf16 = ptx_starts(type, "bf16"),
                                   .is_pair = ptx_is_any(type, "f16x2|bf16x2"),
                                   .flush = ptx_has(opcode, "ftz"),
                                   .saturate = ptx_has(opcode, "sat"),
                                   .relu = ptx_has(opcode, "relu"),
                                   .keep_nan = ptx_has(opcode, "NaN")};
}

bool lower_half_math(struct emitter *emitter)
{
    static const char *const names[] = {"neg", "abs", "add", "sub", "mul", "min", "max", "fma"};
    static const char *const inputs[] = {"#in1", "#in2", "#in3"};
    const struct ptx_opcode *opcode = emitter->opcode;
    const struct span type = ptx_modifier(opcode, HALF_TYPES);
    struct half_operation operation = operation_of(opcode, type);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (ptx_opcode_is(opcode, names[i])) {
            operation.name = names[i];
            operation.operand_count = i < 2 ? 1 : i == COUNT_OF(names) - 1 ? 3 : 2;
        }
    }
    if (!type.size || !operation.name ||
        emitter->statement->operand_count != operation.operand_count + 1)
        return false;
    const int bits = operation.is_pair ? 32 : 16;
    emit_open(emitter);
    emit(emitter, ".reg .b%d #in<4>;", bits);
    for (size_t i = 1; i <= operation.operand_count; i++)
        emit(emitter, "mov.b%d #in%zu, $%zu;", bits, i, i);
    half_apply(emitter, &operation, "#in0", inputs);
    emit(emitter, "mov.b%d $0, #in0;", bits);
    emit_close(emitter);
    return true;
}

/* The destination's type and the source's, which are the same if the opcode has only one. */
static bool types_of(const struct ptx_opcode *opcode, struct span *to, struct span *from)
{
    *to = *from = span_of("", 0);
    for (struct span modifier = {0}; ptx_next_modifier(opcode, &modifier);) {
        if (ptx_is_any(modifier, HALF_TYPES "|f32|f64|u8|u16|u32|u64|s8|s16|s32|s64|b16|b32|b64")) {
            *to = to->size ? *to : modifier;
            *from = modifier;
        }
    }
    return to->size != 0;
}

/* Sets #true0, and #true1 for a pair. */
static void compare(struct emitter *emitter, struct span from)
{
    static const char *const inputs[] = {"$1", "$2"};
    const struct ptx_opcode *opcode = emitter->opcode;
    const struct half_operation operation = operation_of(opcode, from);
    const struct modifier_text test =
        modifier_text(opcode, "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan");
    const struct modifier_text join = modifier_text(opcode, "and|or|xor");
    const char *third = emitter->statement->operand_count == 4 ? ", $3" : "";
    emit(emitter, ".reg .pred #true<2>; .reg .b16 #half; .reg .b32 #wide<2>;");
    if (!ptx_is_any(from, HALF_TYPES)) {
        emit(emitter, "setp%s%s%s.%.*s #true0, $1, $2%s;", test.text, join.text,
             operation.flush && ptx_is(from, "f32") ? ".ftz" : "", PTX_SHOWN(from), third);
        return;
    }
    for (size_t part = 0; part <= operation.is_pair; part++) {
        widen_operands(emitter, &operation, inputs, part);
        emit(emitter, "setp%s%s.f32 #true%zu, #wide0, #wide1%s;", test.text, join.text, part,
             third);
    }
}

static bool set_predicates(struct emitter *emitter, bool is_pair)
{
    struct ptx_lexer lexer = ptx_lexer_on(emitter->statement->operands[0], 0);
    size_t part = 0;
    do {
        if (lexer.token.kind != TOKEN_NAME)
            return false;
        emitter->bound = ptx_take(&lexer);
        if (!ptx_is(emitter->bound, "_"))
            emit(emitter, "mov.pred $x, #true%zu;", part);
    } while (part++ < is_pair && ptx_accept(&lexer, '|'));
    return lexer.token.kind == TOKEN_END;
}

bool lower_half_compare(struct emitter *emitter)
{
    const struct ptx_opcode *opcode = emitter->opcode;
    struct span to, from;
    if (!types_of(opcode, &to, &from) ||
        emitter->statement->operand_count != 3U + ptx_has(opcode, "and|or|xor"))
        return false;
    const bool is_pair = operation_of(opcode, from).is_pair;
    const int yes = ptx_starts(to, "f16") ? 0x3c00 : ptx_starts(to, "bf16") ? 0x3f80 : 0xffff;
    bool fine = true;
    emit_open(emitter);
    compare(emitter, from);
    if (ptx_opcode_is(opcode, "setp"))
        fine = set_predicates(emitter, is_pair);
    else if (is_pair || ptx_is_any(to, "u32|s32"))
        emit(emitter,
             ".reg .b16 #low; selp.b16 #low, %d, 0, #true0; selp.b16 #half, %d, 0, #true%d;"
             "mov.b32 $0, {#low, #half};",
             yes, yes, is_pair);
    else
        emit(emitter, "selp.b16 $0, %d, 0, #true0;", yes);
    emit_close(emitter);
    return fine;
}

/* Sets #wide to the operand, exactly or rounded to odd. */
static void convert_to_wide(struct emitter *emitter, struct span from, const char *operand)
{
    if (ptx_is_any(from, "f16|bf16")) {
        emit(emitter, "mov.b16 #half0, %s;", operand);
        widen(emitter, ptx_is(from, "bf16"), "#wide", "#half0");
    } else if (ptx_is(from, "f32")) {
        emit(emitter, "mov.f32 #wide, %s;", operand);
    } else {
        struct phrase types = {".f32."};
        memcpy(types.text + strlen(types.text), from.data, from.size);
        round_to_odd(emitter, "cvt", types.text, "#wide", operand);
    }
    if (ptx_has(emitter->opcode, "ftz"))
        emit(emitter,
             "{ .reg .b32 #exponent; .reg .pred #tiny; and.b32 #exponent, #wide, 0x7f800000;"
             "setp.eq.b32 #tiny, #exponent, 0; @#tiny and.b32 #wide, #wide, 0x80000000; } ");
}

static void convert_to_half(struct emitter *emitter, bool is_bf16, const char *half)
{
    const struct ptx_opcode *opcode = emitter->opcode;
    const struct span rounding = ptx_modifier(opcode, "rn|rz|rm|rp");
    const struct modifier_text whole = modifier_text(opcode, "rni|rzi|rmi|rpi");
    if (whole.text[0] || ptx_has(opcode, "sat"))
        emit(emitter, "cvt%s%s.f32.f32 #wide, #wide;", whole.text,
             modifier_text(opcode, "sat").text);
    narrow(emitter, is_bf16, (char)(rounding.size ? rounding.data[1] : 'n'), half, "#wide");
    if (ptx_has(opcode, "relu"))
        emit(emitter, "max.s16 %s, %s, 0;", half, half);
    if (ptx_has(opcode, "satfinite"))
        emit(emitter,
             "{ .reg .b16 #size; .reg .pred #infinite; and.b16 #size, %s, 0x7fff;"
             "setp.eq.b16 #infinite, #size, %d; @#infinite sub.u16 %s, %s, 1; } ",
             half, is_bf16 ? 0x7f80 : 0x7c00, half, half);
}

/* From f64 alone, a NaN keeps its sign and the top of its payload. */
static void keep_payload(struct emitter *emitter)
{
    emit(emitter,
         ".reg .b64 #double; .reg .b32 #low, #high; .reg .pred #nan; mov.f64 #double, $1;"
         "setp.nan.f64 #nan, #double, #double; mov.b64 {#low, #high}, #double;"
         "bfe.u32 #low, #high, 13, 7; shr.u32 #high, #high, 16; and.b32 #high, #high, 0x8000;"
         "or.b32 #low, #low, #high; or.b32 #low, #low, 0x7fc0; @#nan cvt.u16.u32 #half0, #low;");
}

bool lower_half_convert(struct emitter *emitter)
{
    const struct ptx_opcode *opcode = emitter->opcode;
    struct span to, from;
    if (!types_of(opcode, &to, &from))
        return false;
    const struct half_operation result = operation_of(opcode, to);
    if (emitter->statement->operand_count != 2U + result.is_pair)
        return false;
    emit_open(emitter);
    emit(emitter, ".reg .b32 #wide; .reg .b16 #half<2>;");
    convert_to_wide(emitter, from, "$1");
    if (result.is_pair) {
        convert_to_half(emitter, result.is_bf16, "#half1");
        convert_to_wide(emitter, from, "$2");
        convert_to_half(emitter, result.is_bf16, "#half0");
        emit(emitter, "mov.b32 $0, {#half0, #half1};");
    } else if (ptx_is_any(to, "f16|bf16")) {
        convert_to_half(emitter, result.is_bf16, "#half0");
        if (ptx_is(from, "f64"))
            keep_payload(emitter);
        emit(emitter, "mov.b16 $0, #half0;");
    } else if (ptx_is(to, "f32") && !result.saturate) {
        if (result.flush)
            emit(emitter, ".reg .pred #nan; setp.nan.f32 #nan, #wide, #wide;"
                          "selp.b32 #wide, 0x7fffffff, #wide, #nan;");
        emit(emitter, "mov.b32 $0, #wide;");
    } else {
        emit(emitter, "cvt%s%s.%.*s.f32 $0, #wide;", modifier_text(opcode, "rni|rzi|rmi|rpi").text,
             modifier_text(opcode, "sat").text, PTX_SHOWN(to));
    }
    emit_close(emitter);
    return true;
}
