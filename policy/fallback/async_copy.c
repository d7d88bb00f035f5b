/*
 * cp.async becomes a load and a store. An asynchronous copy may complete at any time before its
 * wait, so completing at once is right, and leaves nothing to commit or to wait for.
 */
#include "policy/fallback/emit.h"

static const char *type_of(uint64_t bytes)
{
    return bytes == 16 ? ".v4.b32" : bytes == 8 ? ".v2.b32" : ".b32";
}

static const char *words_of(uint64_t bytes)
{
    return bytes == 16  ? "{#word0, #word1, #word2, #word3}"
           : bytes == 8 ? "{#word0, #word1}"
                        : "#word0";
}

static void load_whole(struct emitter *emitter, uint64_t bytes)
{
    emit(emitter, "ld.global%s%s %s, $1;", modifier_text(emitter->opcode, "ca|cg").text,
         type_of(bytes), words_of(bytes));
}

/* Reads #size bytes and no more, since the source may end there. The other bytes stay zero. */
static bool load_part(struct emitter *emitter, uint64_t bytes)
{
    emit(emitter, "setp.eq.u32 #p, #size, 0; @#p bra #store; .reg .b32 #byte;");
    if (!emit_address(emitter, emitter->statement->operands[1], SPACE_GLOBAL))
        return false;
    emit(emitter,
         "#next: sub.u32 #size, #size, 1; { .reg .b64 #from; cvt.u64.u32 #from, #size;"
         "add.s64 #from, #from, #address; ld.global%s.u8 #byte, [#from]; } ",
         modifier_text(emitter->opcode, "ca|cg").text);
    for (uint64_t word = bytes / 4 - 1; word; word--)
        emit(emitter, "shf.l.wrap.b32 #word%d, #word%d, #word%d, 8;", (int)word, (int)word - 1,
             (int)word);
    emit(emitter, "shl.b32 #word0, #word0, 8; or.b32 #word0, #word0, #byte;"
                  "setp.ne.u32 #p, #size, 0; @#p bra #next;");
    return true;
}

/* The fourth operand is the size of the source, or a predicate that says to ignore the source. */
static bool load_or_fill(struct emitter *emitter, uint64_t bytes)
{
    struct ptx_lexer lexer = ptx_lexer_on(emitter->statement->operands[3], 0);
    const bool is_negated = ptx_accept(&lexer, '!');
    for (uint64_t word = 0; word < bytes / 4; word++)
        emit(emitter, "mov.b32 #word%d, 0;", (int)word);
    if (is_negated || scope_has_predicate(&emitter->scope, lexer.token.text)) {
        emit(emitter, "@$3 bra #store;");
        load_whole(emitter, bytes);
        return true;
    }
    emit(emitter,
         ".reg .b32 #size; .reg .pred #p; mov.b32 #size, $3; setp.lt.u32 #p, #size, %d;"
         "@#p bra #part;",
         (int)bytes);
    load_whole(emitter, bytes);
    emit(emitter, "bra #store; #part: ");
    return load_part(emitter, bytes);
}

bool lower_async_copy(struct emitter *emitter)
{
    const struct ptx_statement *statement = emitter->statement;
    uint64_t bytes;
    if (!ptx_integer(statement->operands[2], &bytes) || (bytes != 4 && bytes != 8 && bytes != 16))
        return false;
    emit_open(emitter);
    emit(emitter, ".reg .b32 #word<4>;");
    if (statement->operand_count - ptx_has(emitter->opcode, "L2::cache_hint") == 3)
        load_whole(emitter, bytes);
    else if (!load_or_fill(emitter, bytes))
        return false;
    emit(emitter, "#store: st.shared%s $0, %s;", type_of(bytes), words_of(bytes));
    emit_close(emitter);
    return true;
}
