/* Decodes the atomic instructions of machine code. */
#pragma once

#include "policy/code/common/image.h"

struct sass_instruction {
    uint64_t low, high;
};

static inline uint32_t sass_opcode(struct sass_instruction instruction)
{
    return instruction.low & 0xfff;
}

/* Bits are numbered through both words. Every modifier lies in the second. */
static inline uint32_t sass_bits(struct sass_instruction instruction, int first, int count)
{
    return (uint32_t)(instruction.high >> (first - 64)) & ((1U << count) - 1);
}

/* A bit for each value of an access's scope field that orders it with other blocks' accesses. */
static inline uint32_t sass_grid_scopes(int32_t arch)
{
    return arch < 80 ? 0xcc00 : 0x1fc0;
}

/* A number that is the same for instructions of one form, or 0 if this is not an atomic. */
uint32_t sass_atomic_form(struct sass_instruction instruction, int32_t arch);

struct atomic_use sass_atomic_use(uint32_t form, int32_t arch);

/* Whether this is the arrival at an asynchronous barrier, which shares an opcode with atomics. */
bool sass_is_barrier_arrival(struct sass_instruction instruction);
