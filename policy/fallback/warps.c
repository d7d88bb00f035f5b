/* What the lanes of a warp do together, from votes and shuffles. */
#include "policy/fallback/emit.h"

/* Sets #members to the lanes of the mask that have not exited. */
static void find_members(struct emitter *emitter, char mask)
{
    emit(emitter,
         ".reg .b32 #mask, #members; .reg .pred #p; mov.b32 #mask, $%c; mov.pred #p, 1;"
         "vote.sync.ballot.b32 #members, #p, #mask; and.b32 #members, #members, #mask;",
         mask);
}

/* Writes #result and #p to an operand such as "d", "d|p" or "_|p". */
static bool write_results(struct emitter *emitter)
{
    struct ptx_lexer lexer = ptx_lexer_on(emitter->statement->operands[0], 0);
    size_t part = 0;
    do {
        if (lexer.token.kind != TOKEN_NAME)
            return false;
        emitter->bound = ptx_take(&lexer);
        if (!ptx_is(emitter->bound, "_"))
            emit(emitter, "%s", part ? "mov.pred $x, #p;" : "mov.b32 $x, #result;");
    } while (!part++ && ptx_accept(&lexer, '|'));
    emit_close(emitter);
    return lexer.token.kind == TOKEN_END;
}

/* A whole warp takes five steps. Otherwise every member reads every other, in one order. */
bool lower_warp_reduce(struct emitter *emitter)
{
    const struct modifier_text name = modifier_text(emitter->opcode, "add|min|max|and|or|xor");
    const struct modifier_text type = modifier_text(emitter->opcode, "u32|s32|b32");
    emit_open(emitter);
    find_members(emitter, '2');
    emit(emitter, ".reg .b32 #own, #result, #other, #rest, #lane, #bit; mov.b32 #own, $1;"
                  "setp.ne.b32 #p, #members, 0xffffffff; @#p bra #some; mov.b32 #result, #own;");
    for (int distance = 16; distance; distance /= 2)
        emit(emitter,
             "shfl.sync.bfly.b32 #other, #result, %d, 31, 0xffffffff;"
             "%s%s #result, #result, #other;",
             distance, name.text + 1, type.text);
    emit(emitter,
         "bra #done; #some: bfind.u32 #lane, #members; mov.b32 #rest, #members;"
         "shfl.sync.idx.b32 #result, #own, #lane, 31, #members;"
         "#next: shl.b32 #bit, 1, #lane; xor.b32 #rest, #rest, #bit; setp.eq.b32 #p, #rest, 0;"
         "@#p bra #done; bfind.u32 #lane, #rest;"
         "shfl.sync.idx.b32 #other, #own, #lane, 31, #members; %s%s #result, #result, #other;"
         "bra #next; #done: ",
         name.text + 1, type.text);
    return write_results(emitter);
}

/* Hopper elects the lowest lane. */
bool lower_elect(struct emitter *emitter)
{
    emit_open(emitter);
    find_members(emitter, '1');
    emit(emitter, ".reg .b32 #result, #lane; brev.b32 #result, #members; clz.b32 #result, #result;"
                  "mov.u32 #lane, %%laneid; setp.eq.u32 #p, #lane, #result;");
    return write_results(emitter);
}

/* Each round finds the lanes that agree with one lane. `any` takes a round for each value. */
bool lower_match(struct emitter *emitter)
{
    const bool is_wide = ptx_has(emitter->opcode, "b64");
    emit_open(emitter);
    find_members(emitter, '2');
    emit(emitter, ".reg .b32 #own<2>, #other, #rest, #lane, #same, #result; %s",
         is_wide ? ".reg .b64 #both; mov.b64 #both, $1; mov.b64 {#own0, #own1}, #both;"
                 : "mov.b32 #own0, $1;");
    emit(emitter, "mov.b32 #rest, #members; mov.b32 #result, 0; #next: bfind.u32 #lane, #rest;"
                  "shfl.sync.idx.b32 #other, #own0, #lane, 31, #members;"
                  "setp.eq.b32 #p, #other, #own0;");
    if (is_wide)
        emit(emitter, "shfl.sync.idx.b32 #other, #own1, #lane, 31, #members;"
                      "setp.eq.and.b32 #p, #other, #own1, #p;");
    emit(emitter, "vote.sync.ballot.b32 #same, #p, #members; and.b32 #same, #same, #members;");
    if (ptx_has(emitter->opcode, "all"))
        emit(emitter, "setp.eq.b32 #p, #same, #members; selp.b32 #result, #members, 0, #p;");
    else
        emit(emitter, "selp.b32 #result, #same, #result, #p; xor.b32 #rest, #rest, #same;"
                      "setp.ne.b32 #p, #rest, 0; @#p bra #next;");
    return write_results(emitter);
}
