/* Writes the PTX that stands in for one instruction. Private to policy/fallback. */
#pragma once

#include "policy/code/ptx/index.h"
#include "policy/fallback/scope.h"

struct emitter {
    struct text *out;
    struct text scratch;
    char prefix[24]; /* of our registers and labels; the input holds no such string */
    int32_t arch;    /* of the output's .target */
    bool force;

    const struct ptx_index *index;
    struct scope scope;

    const struct ptx_statement *statement;
    const struct ptx_opcode *opcode;
    struct span bound; /* what $x stands for */
};

/*
 * As printf, after which #name becomes a name of our own, $0 to $9 the statement's operands, $g
 * its guard and $x `bound`. The input's own text goes in only through these.
 */
void emit(struct emitter *emitter, const char *format, ...) PRINTF_LIKE(2, 3);

/* A scope for our names, which is skipped when the statement's guard is false. */
void emit_open(struct emitter *emitter);
void emit_close(struct emitter *emitter);

/* Declares #address and sets it from an operand. False if that is no address. */
bool emit_address(struct emitter *emitter, struct span operand, enum atomic_space space);

/* Orders as fence.acq_rel does, or more strongly. */
void emit_fence(struct emitter *emitter, enum atomic_scope scope);

/* ".gpu". A cluster becomes the device on targets without clusters. */
const char *emit_scope_name(const struct emitter *emitter, enum atomic_scope scope);

/* A vector operand: a list in braces, or a register. */
struct elements {
    struct span items[8];
    bool is_register;
};

bool elements_of(struct span operand, size_t count, struct elements *elements);

/* Binds $x to an element, and returns the suffix to put after it. NULL for the sink, "_". */
const char *elements_bind(struct emitter *emitter, const struct elements *elements, size_t at);

/* 4 for .v4; 1 if the opcode has no vector. */
size_t lanes_of(const struct ptx_opcode *opcode);

/* A modifier by value, with its dot, or "": printf("%s", modifier_text(...).text). */
struct modifier_text {
    char text[32];
};

struct modifier_text modifier_text(const struct ptx_opcode *opcode, const char *choices);

/* One for each enum ptx_lowering. False if the operands do not suit the opcode. */
typedef bool lowering(struct emitter *emitter);
lowering lower_atomic, lower_access, lower_fence, lower_hint, lower_policy, lower_half_math,
    lower_half_compare, lower_half_convert, lower_min_max, lower_float_pair, lower_warp_reduce,
    lower_elect, lower_match, lower_dot_product, lower_matrix_product, lower_fp8, lower_async_copy,
    lower_with_lock;

/* Whether lower_atomic() writes a compare-and-swap loop for this opcode. */
bool atomic_needs_loop(const struct ptx_opcode *opcode, int32_t arch, bool force);

/* Declares what lower_with_lock() uses. It goes outside any function. */
void emit_lock_table(struct emitter *emitter);
