/*
 * f16 and bf16 arithmetic for any target, with the bits that the native instructions give.
 * Operands are names of registers, as emit() takes them.
 */
#pragma once

#include "policy/fallback/emit.h"

struct half_operation {
    const char *name; /* "add", "fma", "min" */
    size_t operand_count;
    bool is_bf16, is_pair;
    bool flush, saturate, relu, keep_nan;
};

/* On .b16 registers, or .b32 for a pair. The result may be one of the operands. */
void half_apply(struct emitter *emitter, const struct half_operation *operation, const char *result,
                const char *const operands[]);
