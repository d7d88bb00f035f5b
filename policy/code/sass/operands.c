#include "policy/code/sass/operands.h"

/* Where the driver puts things in constant bank 0, in bytes. */
static const struct bank_layout {
    int32_t first_arch;
    uint32_t grid_size, workspace, parameters;
    uint32_t descriptor; /* that ordinary accesses to global memory name; no part of an address */
} layouts[] = {
    {100, 0x370, 0x254, 0x380, 0x358},
    {90, 0xc, 0x44, 0x210, 0x208},
    {80, 0xc, 0x8c, 0x160, 0x118},
    {0, 0xc, 0x8c, 0x160, UINT32_MAX},
};

struct flow_operand sass_register(const struct sass_decoder *at, int first, bool is_uniform)
{
    const int bits = is_uniform && at->arch < 100 ? 6 : 8;
    const uint32_t number = sass_field(at, first, bits);
    if (number == (1U << bits) - 1)
        return sass_number(0);
    return (struct flow_operand){.id = number + (is_uniform ? SASS_UNIFORM_REGISTERS : 0),
                                 .kind = OPERAND_REGISTER};
}

struct flow_operand sass_predicate(const struct sass_decoder *at, int first, bool is_uniform)
{
    const uint32_t number = sass_field(at, first, 3);
    if (number == 7)
        return sass_number(1);
    return (struct flow_operand){.id = number +
                                       (is_uniform ? SASS_UNIFORM_PREDICATES : SASS_PREDICATES),
                                 .kind = OPERAND_REGISTER};
}

static bool overlaps(uint32_t offset, uint32_t words, uint32_t other, uint32_t other_words)
{
    return offset < other + 4 * other_words && other < offset + 4 * words;
}

struct flow_operand sass_constant(const struct sass_decoder *at, uint32_t offset, uint32_t words)
{
    const struct bank_layout *layout = layouts;
    while (at->arch < layout->first_arch)
        layout++;
    const uint32_t bank = sass_field(at, 54, 5);
    struct flow_operand operand = {.id = FIXED_FIRST_FREE + (bank << 16) + offset / 4,
                                   .kind = OPERAND_FIXED};
    if (bank || offset >= layout->parameters)
        operand.origins = FROM_ARGUMENT;
    else if (offset == layout->descriptor)
        return sass_number(0);
    else if (overlaps(offset, words, layout->grid_size, 3))
        operand.origins = FROM_GRID;
    else if (overlaps(offset, words, layout->workspace, 2))
        operand.origins = FROM_WORKSPACE;
    return operand;
}

struct flow_operand sass_special(const struct sass_decoder *at)
{
    static const uint16_t origins[256] = {
        [0x00] = FROM_THREAD,          /* the lane */
        [0x21 ... 0x23] = FROM_THREAD, /* threadIdx */
        [0x25 ... 0x27] = FROM_BLOCK,  /* blockIdx */
        [0x38 ... 0x3c] = FROM_THREAD, /* masks of lanes */
        [0x50 ... 0x53] = FROM_THREAD, /* clocks */
        [0x8a] = FROM_CHOICE,          /* the cluster's size */
    };
    const uint32_t number = sass_field(at, 72, 8);
    if (number == 255)
        return sass_number(0);
    return (struct flow_operand){
        .id = FIXED_OTHER, .origins = origins[number] ?: FROM_UNKNOWN, .kind = OPERAND_FIXED};
}

/* Bits 32 to 63 hold one source of the kind that the opcode's top three bits choose. */
struct sass_sources sass_sources(const struct sass_decoder *at)
{
    const uint32_t form = sass_field(at, 9, 3);
    const struct flow_operand first = sass_register(at, 24, at->is_uniform);
    const struct flow_operand last = sass_register(at, 64, at->is_uniform);
    struct flow_operand chosen = sass_register(at, 32, at->is_uniform || form >= 6);
    if (form == 2 || form == 4)
        chosen = sass_number(sass_field(at, 32, 32));
    else if (form == 3 || form == 5)
        chosen = sass_constant(at, sass_field(at, 38, 16), 1);
    const bool is_third = form == 2 || form == 3 || form == 7;
    return (struct sass_sources){first, is_third ? last : chosen, is_third ? chosen : last};
}

uint32_t sass_target(const struct sass_decoder *at)
{
    /* In words of 4 bytes, from the next instruction. sm_90 moved the low 8 bits to bit 16. */
    const uint32_t high = sass_field(at, 34, 30) | sass_field(at, 64, 2) << 30;
    const uint32_t words = at->arch < 90 ? high : high << 8 | sass_field(at, 16, 8);
    return at->index + 1 + (uint32_t)((int32_t)words / 4);
}
