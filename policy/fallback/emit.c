#include "policy/fallback/emit.h"

#include <stdio.h>

static void emit_span(struct emitter *emitter, struct span span)
{
    text_append(emitter->out, span.data, span.size);
}

static void expand(struct emitter *emitter, char key)
{
    const struct ptx_statement *statement = emitter->statement;
    if (key == 'x') {
        emit_span(emitter, emitter->bound);
    } else if (key != 'g') {
        emit_span(emitter, statement->operands[key - '0']);
    } else if (statement->guard.size) {
        text_puts(emitter->out, statement->guard_negated ? "@!" : "@");
        emit_span(emitter, statement->guard);
        text_puts(emitter->out, " ");
    }
}

void emit(struct emitter *emitter, const char *format, ...)
{
    struct text *out = emitter->out;
    va_list args;
    va_start(args, format);
    text_clear(&emitter->scratch);
    text_vprintf(&emitter->scratch, format, args);
    va_end(args);
    out->failed |= emitter->scratch.failed;
    for (const char *at = text_string(&emitter->scratch); *at;) {
        const size_t plain = strcspn(at, "#$;");
        text_append(out, at, plain);
        at += plain;
        if (*at == '#') {
            text_puts(out, emitter->prefix);
            at++;
        } else if (*at == '$') {
            expand(emitter, at[1]);
            at += 2;
        } else if (*at == ';') {
            text_puts(out, ";\n\t");
            at += 1 + (at[1] == ' ');
        }
    }
}

void emit_open(struct emitter *emitter)
{
    const struct ptx_statement *statement = emitter->statement;
    emit(emitter, "{ // %s\n\t", emitter->opcode->text);
    if (statement->guard.size) {
        emitter->bound = statement->guard;
        emit(emitter, "@%s$x bra #skip;", statement->guard_negated ? "" : "!");
    }
}

void emit_close(struct emitter *emitter)
{
    emit(emitter, "%s}", emitter->statement->guard.size ? "#skip: " : "");
}

/* The state space of a variable, with its dot; empty for a register. */
static struct span space_of_name(const struct emitter *emitter, struct span name)
{
    const struct scoped_variable *variable = scope_find(&emitter->scope, name);
    if (variable)
        return ptx_is_any(variable->space, ".reg|.pred") ? span_of("", 0) : variable->space;
    const struct ptx_symbol *symbol = ptx_index_symbol(emitter->index, name);
    const enum ptx_symbol_kind kind = symbol ? symbol->kind : SYMBOL_OTHER;
    const char *space = kind == SYMBOL_GLOBAL     ? ".global"
                        : kind == SYMBOL_SHARED   ? ".shared"
                        : kind == SYMBOL_CONSTANT ? ".const"
                                                  : "";
    return span_of(space, strlen(space));
}

bool emit_address(struct emitter *emitter, struct span operand, enum atomic_space space)
{
    struct ptx_address address;
    if (!ptx_address(operand, &address))
        return false;
    const bool is_name = ptx_lexer_on(address.base, 0).token.kind == TOKEN_NAME;
    const struct span home = space_of_name(emitter, address.base);
    emitter->bound = address.base;
    emit(emitter, ".reg .b64 #address;");
    if (home.size && space == SPACE_GENERIC)
        emit(emitter, "cvta%.*s.u64 #address, $x;", PTX_SHOWN(home));
    else if (is_name && !home.size && space == SPACE_SHARED)
        emit(emitter, "cvt.u64.u32 #address, $x;"); /* takes a register of either width */
    else
        emit(emitter, "mov.u64 #address, $x;");
    emitter->bound = address.offset;
    if (address.offset.size)
        emit(emitter, "add.s64 #address, #address, 0$x;");
    return true;
}

const char *emit_scope_name(const struct emitter *emitter, enum atomic_scope scope)
{
    return scope == SCOPE_SYSTEM                           ? ".sys"
           : scope == SCOPE_BLOCK                          ? ".cta"
           : scope == SCOPE_CLUSTER && emitter->arch >= 90 ? ".cluster"
                                                           : ".gpu";
}

void emit_fence(struct emitter *emitter, enum atomic_scope scope)
{
    const char *name = emit_scope_name(emitter, scope);
    if (emitter->arch >= 70)
        emit(emitter, "$gfence.acq_rel%s;", name);
    else
        emit(emitter, "$gmembar%s;", strcmp(name, ".gpu") == 0 ? ".gl" : name);
}

bool elements_of(struct span operand, size_t count, struct elements *elements)
{
    struct ptx_lexer lexer = ptx_lexer_on(operand, 0);
    const bool braced = ptx_accept(&lexer, '{');
    elements->is_register = !braced && count > 1;
    if (elements->is_register &&
        (lexer.token.kind != TOKEN_NAME || lexer.token.text.size != operand.size))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (braced && i && !ptx_accept(&lexer, ','))
            return false;
        elements->items[i] = braced ? ptx_list_item(&lexer) : operand;
        if (!elements->items[i].size)
            return false;
    }
    return braced ? ptx_at(&lexer, '}') : count <= 4 || ptx_is(operand, "_");
}

const char *elements_bind(struct emitter *emitter, const struct elements *elements, size_t at)
{
    static const char *const suffixes[] = {".x", ".y", ".z", ".w"};
    emitter->bound = elements->items[at];
    return ptx_is(emitter->bound, "_") ? NULL : elements->is_register ? suffixes[at % 4] : "";
}

size_t lanes_of(const struct ptx_opcode *opcode)
{
    const struct span vector = ptx_modifier(opcode, "v2|v4|v8");
    return vector.size ? vector.data[1] - 48U : 1;
}

struct modifier_text modifier_text(const struct ptx_opcode *opcode, const char *choices)
{
    const struct span found = ptx_modifier(opcode, choices);
    struct modifier_text modifier;
    snprintf(modifier.text, sizeof modifier.text, "%s%.*s", found.size ? "." : "",
             PTX_SHOWN(found));
    return modifier;
}
