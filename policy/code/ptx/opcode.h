/* Asks what words an opcode has. */
#pragma once

#include "policy/base/span.h"

/* A mnemonic and its modifiers, without blanks: "atom.global.add.f64". */
struct ptx_opcode {
    char text[320];
};

/* False if it is too long, which no real one is. Also takes a directive or a special register. */
bool ptx_opcode_of(struct span word, struct ptx_opcode *opcode);

/* In these, `choices` are joined by '|' and have no leading dot. */
bool ptx_opcode_is(const struct ptx_opcode *opcode, const char *choices);

/* The first of the choices that is a modifier, or a run of them ("bf16.f32"); else empty. */
struct span ptx_modifier(const struct ptx_opcode *opcode, const char *choices);

static inline bool ptx_has(const struct ptx_opcode *opcode, const char *choices)
{
    return ptx_modifier(opcode, choices).size != 0;
}

/* Steps through the modifiers. Start from an empty `modifier`. */
bool ptx_next_modifier(const struct ptx_opcode *opcode, struct span *modifier);

struct span ptx_mnemonic(const struct ptx_opcode *opcode);
