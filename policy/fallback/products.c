/* Dot products and matrix products, from narrower ones. */
#include "policy/fallback/emit.h"

bool lower_dot_product(struct emitter *emitter)
{
    const struct ptx_opcode *opcode = emitter->opcode;
    const bool is_pairs = ptx_opcode_is(opcode, "dp2a");
    const char first = ptx_has(opcode, "s32.s32|s32.u32") ? 's' : 'u';
    const char second = ptx_has(opcode, "s32.s32|u32.s32") ? 's' : 'u';
    const int bits = is_pairs ? 16 : 8;
    emit_open(emitter);
    emit(emitter, ".reg .b32 #sum, #a, #b; mov.b32 #sum, $3;");
    for (int i = 0; i < 32 / bits; i++)
        emit(emitter,
             "bfe.%c32 #a, $1, %d, %d; bfe.%c32 #b, $2, %d, 8; mad.lo.s32 #sum, #a, #b, #sum;",
             first, i * bits, bits, second, i * 8 + (ptx_has(opcode, "hi") ? 16 : 0));
    emit(emitter, "mov.b32 $0, #sum;");
    emit_close(emitter);
    return true;
}

static void emit_vector(struct emitter *emitter, const struct elements *elements, size_t first,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        emit(emitter, "%s$x%s", i ? ", " : "{", elements_bind(emitter, elements, first + i) ?: "");
    emit(emitter, "}");
}

/*
 * Of m16n8k16's registers, A's first two and B's first hold k = 0 to 7, laid out as m16n8k8 takes
 * them, and the others hold k = 8 to 15. The sum is rounded once more, between the halves.
 */
bool lower_matrix_product(struct emitter *emitter)
{
    const struct span *operands = emitter->statement->operands;
    const bool is_wide = ptx_has(emitter->opcode, "f32");
    const char *type = is_wide ? "f32" : "f16";
    const char *half = is_wide ? "{#sum0, #sum1, #sum2, #sum3}" : "{#sum0, #sum1}";
    struct elements a, b;
    if (!elements_of(operands[1], 4, &a) || !elements_of(operands[2], 2, &b))
        return false;
    emit_open(emitter);
    emit(emitter, ".reg .%s #sum<4>;", is_wide ? "f32" : "b32");
    for (size_t part = 0; part < 2; part++) {
        emit(emitter, "mma.sync.aligned.m16n8k8.row.col.%s.f16.f16.%s %s, ", type, type,
             part ? "$0" : half);
        emit_vector(emitter, &a, part * 2, 2);
        emit(emitter, ", ");
        emit_vector(emitter, &b, part, 1);
        emit(emitter, ", %s;", part ? half : "$3");
    }
    emit_close(emitter);
    return true;
}
