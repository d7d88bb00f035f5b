/*
 * An atom or red becomes relaxed updates of single words between fences. A vector is atomic only
 * per element, so it may go word by word; 16-bit elements go in pairs.
 */
#include "policy/fallback/swap_loop.h"

static struct update update_of(const struct ptx_opcode *opcode, bool in_pairs)
{
    struct update update = {
        .operation = modifier_text(opcode, "add|inc|dec|min|max|and|or|xor|exch|cas"),
        .type = modifier_text(opcode, "f16|f16x2|bf16|bf16x2|f32|f64|u32|s32|u64|s64|b16|b32|b64"),
        .space = ptx_space_of(opcode),
        .scope = ptx_scope_of(opcode),
        .order = ptx_order_of(opcode),
        .returns = ptx_opcode_is(opcode, "atom")};
    char *type = update.type.text;
    if (in_pairs)
        memcpy(type + strlen(type), "x2", sizeof "x2");
    if (ptx_has(opcode, "add") && strcmp(type, ".s64") == 0) /* red.async alone has it */
        type[1] = 'u';
    update.bits = strstr(type, "64") ? 64 : strstr(type, "32") || strstr(type, "x2") ? 32 : 16;
    return update;
}

static bool goes_in_pairs(const struct ptx_opcode *opcode)
{
    return lanes_of(opcode) > 1 && ptx_has(opcode, "f16|bf16");
}

bool atomic_needs_loop(const struct ptx_opcode *opcode, int32_t arch, bool force)
{
    const struct update update = update_of(opcode, goes_in_pairs(opcode));
    return !update_is_native(&update, arch, force);
}

/* Copies every operand first, since a result may go to a register that a later element reads. */
static bool read_values(struct emitter *emitter, const struct update *update, struct span operand,
                        size_t lanes, int bits)
{
    struct elements values;
    if (!elements_of(operand, lanes, &values))
        return false;
    /* A float's own type lets the operand be a literal. */
    const char kind = ptx_has(emitter->opcode, "f32|f64") ? 'f' : 'b';
    emit(emitter, ".reg .b%d #item<%zu>; .reg .b%d #value, #second, #old;", bits, lanes,
         update->bits);
    for (size_t i = 0; i < lanes; i++) {
        const char *suffix = elements_bind(emitter, &values, i);
        if (!suffix)
            return false;
        emit(emitter, "mov.%c%d #item%zu, $x%s;", kind, bits, i, suffix);
    }
    return true;
}

static bool write_results(struct emitter *emitter, size_t lanes, int bits)
{
    struct elements results;
    if (!elements_of(emitter->statement->operands[0], lanes, &results))
        return false;
    for (size_t i = 0; i < lanes; i++) {
        const char *suffix = elements_bind(emitter, &results, i);
        if (suffix)
            emit(emitter, "mov.b%d $x%s, #item%zu;", bits, suffix, i);
    }
    return true;
}

static void update_words(struct emitter *emitter, const struct update *update, size_t lanes,
                         bool in_pairs)
{
    for (size_t i = 0; i < lanes; i += in_pairs ? 2 : 1) {
        if (i)
            emit(emitter, "add.s64 #address, #address, 4;");
        if (in_pairs)
            emit(emitter, "mov.b32 #value, {#item%zu, #item%zu};", i, i + 1);
        else
            emit(emitter, "mov.b%d #value, #item%zu;", update->bits, i);
        emit_update(emitter, update);
        if (update->returns && in_pairs)
            emit(emitter, "mov.b32 {#item%zu, #item%zu}, #old;", i, i + 1);
        else if (update->returns)
            emit(emitter, "mov.b%d #item%zu, #old;", update->bits, i);
    }
}

bool lower_atomic(struct emitter *emitter)
{
    const struct ptx_opcode *opcode = emitter->opcode;
    const struct ptx_statement *statement = emitter->statement;
    const size_t lanes = lanes_of(opcode);
    const bool in_pairs = goes_in_pairs(opcode), swaps = ptx_has(opcode, "cas");
    const struct update update = update_of(opcode, in_pairs);
    const int bits = in_pairs ? 16 : update.bits;
    const struct span *operands = statement->operands + update.returns;
    if (statement->operand_count != 2U + update.returns + swaps + ptx_has(opcode, "L2::cache_hint"))
        return false;
    /* A target without scopes gets system-wide fences, the closest match to system scope. */
    const enum ptx_order order =
        emitter->arch < 60 && update.scope == SCOPE_SYSTEM ? ORDER_ACQ_REL : update.order;

    emit_open(emitter);
    if (!emit_address(emitter, operands[0], update.space) ||
        !read_values(emitter, &update, operands[1], lanes, bits))
        return false;
    if (swaps)
        emit(emitter, "mov.b%d #second, $3;", bits);
    if (order & ORDER_RELEASE)
        emit_fence(emitter, update.scope);
    update_words(emitter, &update, lanes, in_pairs);
    if (order & ORDER_ACQUIRE)
        emit_fence(emitter, update.scope);
    if (update.returns && !write_results(emitter, lanes, bits))
        return false;
    emit_close(emitter);
    return true;
}
