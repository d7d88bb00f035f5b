/* Decodes the operands of one machine instruction, as operands of a flow. */
#pragma once

#include "policy/code/flow/flow.h"
#include "policy/code/sass/atomic.h"

/* Where each file of registers starts, in one numbering. */
enum {
    SASS_UNIFORM_REGISTERS = 256,
    SASS_PREDICATES = 512,
    SASS_UNIFORM_PREDICATES = 520,
    SASS_REGISTER_COUNT = 528
};

#define NO_OPERAND ((struct flow_operand){0})

struct sass_decoder {
    struct sass_instruction instruction;
    uint32_t index; /* in its section */
    int32_t arch;
    bool is_uniform; /* it works on uniform registers */
};

/* At most 32 bits, which must not cross from one word into the other. */
static inline uint32_t sass_field(const struct sass_decoder *at, int first, int count)
{
    const uint64_t word = first < 64 ? at->instruction.low : at->instruction.high;
    return (uint32_t)(word >> first % 64 & ((UINT64_C(1) << count) - 1));
}

static inline struct flow_operand sass_number(uint32_t value)
{
    return (struct flow_operand){.id = value, .kind = OPERAND_NUMBER};
}

/* From the field at that bit. The zero register and the true predicate are numbers. */
struct flow_operand sass_register(const struct sass_decoder *at, int first, bool is_uniform);
struct flow_operand sass_predicate(const struct sass_decoder *at, int first, bool is_uniform);

/* So many words at that byte of the constant bank that the instruction names. */
struct flow_operand sass_constant(const struct sass_decoder *at, uint32_t offset, uint32_t words);

/* The special register that the instruction reads. */
struct flow_operand sass_special(const struct sass_decoder *at);

/* Of an arithmetic instruction. One that takes a single source has it in `b`. */
struct sass_sources {
    struct flow_operand a, b, c;
};

struct sass_sources sass_sources(const struct sass_decoder *at);

/* The index of the instruction that a branch or a call goes to. */
uint32_t sass_target(const struct sass_decoder *at);
