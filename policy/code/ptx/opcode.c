#include "policy/code/ptx/opcode.h"

#include "policy/code/ptx/lexer.h"

bool ptx_opcode_of(struct span word, struct ptx_opcode *opcode)
{
    size_t size = 0;
    for (struct ptx_lexer lexer = ptx_lexer_on(word, 0); !ptx_ended(&lexer); ptx_advance(&lexer)) {
        const struct span part = lexer.token.text;
        const bool spaced = size && lexer.token.kind != TOKEN_DOTTED;
        if (spaced + part.size >= sizeof opcode->text - size)
            return false;
        if (spaced)
            opcode->text[size++] = ' ';
        memcpy(opcode->text + size, part.data, part.size);
        size += part.size;
    }
    opcode->text[size] = '\0';
    return size > 0;
}

struct span ptx_mnemonic(const struct ptx_opcode *opcode)
{
    return span_of(opcode->text, 1 + strcspn(opcode->text + 1, "."));
}

bool ptx_opcode_is(const struct ptx_opcode *opcode, const char *choices)
{
    return ptx_is_any(ptx_mnemonic(opcode), choices);
}

bool ptx_next_modifier(const struct ptx_opcode *opcode, struct span *modifier)
{
    const struct span last = modifier->size ? *modifier : ptx_mnemonic(opcode);
    const char *dot = (const char *)last.data + last.size;
    if (!*dot)
        return false;
    *modifier = span_of(dot + 1, strcspn(dot + 1, "."));
    return true;
}

/* The choices end at a space too, so that this serves for one condition among several. */
struct span ptx_modifier(const struct ptx_opcode *opcode, const char *choices)
{
    for (;;) {
        const size_t size = strcspn(choices, "| ");
        for (const char *dot = strchr(opcode->text + 1, '.'); dot; dot = strchr(dot + 1, '.')) {
            if (dot[1] == choices[0] && strncmp(dot + 1, choices, size) == 0 &&
                (dot[1 + size] == '.' || !dot[1 + size]))
                return span_of(dot + 1, size);
        }
        if (choices[size] != '|')
            return span_of("", 0);
        choices += size + 1;
    }
}
