#include "policy/code/ptx/forms.h"

enum {
    MOST_MODIFIERS = 24
};

static const struct {
    const char *mnemonics, *operand_counts, *slots;
} rows[] = {
#define FORM(mnemonics, operand_counts, slots) {mnemonics, operand_counts, slots},
#include "policy/code/ptx/forms.def"
};

struct modifiers {
    struct span items[MOST_MODIFIERS];
    size_t count;
    uint32_t types; /* a bit for each item */
};

/* "u32", "bf16x2", "e4m3", "ue8m0"; not the modes of prmt, "f4e" and "b4e". */
static bool is_type(struct span modifier)
{
    const char *text = (const char *)modifier.data;
    const size_t letters = strspn(text, "befstu");
    return letters && letters <= 2 && span_u8(modifier, letters) - 48U < 10 &&
           text[modifier.size - 1] != 'e';
}

/* The choices end at a space. */
static bool is_choice(const char *choices, struct span modifier)
{
    for (;;) {
        const size_t size = strcspn(choices, "| *");
        const bool is_stem = choices[size] == '*';
        if ((is_stem ? size < modifier.size : size == modifier.size) &&
            memcmp(choices, modifier.data, size) == 0)
            return true;
        choices += size + is_stem;
        if (*choices++ != '|')
            return false;
    }
}

static bool fills(const struct modifiers *modifiers, const char *slots)
{
    uint32_t left = (1U << modifiers->count) - 1;
    while (*(slots += strspn(slots, " "))) {
        const bool is_optional = *slots == '?';
        const uint32_t types = left & modifiers->types;
        const uint32_t offered = (left & ~types) | (types & -types); /* only the first type */
        size_t i = 0;
        while (i < modifiers->count &&
               !(offered >> i & 1 && is_choice(slots + is_optional, modifiers->items[i])))
            i++;
        if (i == modifiers->count && !is_optional)
            return false;
        left &= ~(1U << i);
        slots += strcspn(slots, " ");
    }
    return !left;
}

bool ptx_form_is_known(const struct ptx_opcode *opcode, size_t operand_count)
{
    struct modifiers modifiers = {.count = 0};
    for (struct span modifier = {0}; ptx_next_modifier(opcode, &modifier);) {
        if (modifiers.count == MOST_MODIFIERS)
            return false;
        modifiers.types |= (uint32_t)is_type(modifier) << modifiers.count;
        modifiers.items[modifiers.count++] = modifier;
    }
    const int digit = '0' + (int)operand_count - ptx_has(opcode, "L2::cache_hint");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *counts = rows[i].operand_counts;
        if (ptx_opcode_is(opcode, rows[i].mnemonics) && (!*counts || strchr(counts, digit)) &&
            fills(&modifiers, rows[i].slots))
            return true;
    }
    return false;
}
