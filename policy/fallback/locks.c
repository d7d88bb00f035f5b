/*
 * 128-bit CAS and exchange, for targets that can only load and store 128 bits atomically. Whoever
 * writes such a word holds the lock for its address, and writes it with one atomic store. So a load
 * needs no lock.
 */
#include "policy/fallback/locks.h"

#include "policy/fallback/emit.h"

/* Weak, so that files which are linked together share one table. */
void emit_lock_table(struct emitter *emitter)
{
    if (!ptx_index_symbol(emitter->index, span_of(LOCK_TABLE, strlen(LOCK_TABLE))))
        text_printf(emitter->out,
                    "\n.weak .global .align 4 .b32 " LOCK_TABLE "[%d];\n"
                    ".weak .global .align 8 .u64 " LOCK_TABLE_POINTER " = " LOCK_TABLE ";\n",
                    LOCK_COUNT);
}

/* Sets #lock. Makes #address generic, so that a word has one lock however it is reached. */
static bool find_lock(struct emitter *emitter, struct span operand)
{
    const enum atomic_space space = ptx_space_of(emitter->opcode);
    if (!emit_address(emitter, operand, space))
        return false;
    if (space != SPACE_GENERIC)
        emit(emitter, "cvta.%s.u64 #address, #address;",
             space == SPACE_SHARED ? "shared" : "global");
    /* Every block has the same addresses in shared memory, and need not wait for the others. */
    emit(emitter,
         ".reg .b64 #lock; .reg .b32 #key, #block; .reg .pred #p;"
         "shr.u64 #lock, #address, 4; cvt.u32.u64 #key, #lock; isspacep.shared #p, #address;"
         "mov.u32 #block, %%ctaid.x; @#p mad.lo.u32 #key, #block, 65537, #key;"
         "mul.lo.u32 #key, #key, 0x9e3779b1; shr.u32 #key, #key, %d;"
         "ld.global.u64 #lock, [" LOCK_TABLE_POINTER "]; mad.wide.u32 #lock, #key, 4, #lock;",
         32 - LOCK_BITS);
    return true;
}

/*
 * The store releases even if the atomic is relaxed: a load that acquires from it must also see what
 * earlier atomics on the word released.
 */
static void update_word(struct emitter *emitter, bool returns)
{
    const struct ptx_opcode *opcode = emitter->opcode;
    if (returns)
        emit(emitter, "ld.relaxed.gpu.b128 #old, [#address];");
    if (ptx_has(opcode, "cas"))
        emit(emitter, ".reg .b64 #found<2>, #wanted<2>; mov.b128 {#found0, #found1}, #old;"
                      "mov.b128 {#wanted0, #wanted1}, $2; setp.eq.b64 #p, #found0, #wanted0;"
                      "setp.eq.and.b64 #p, #found1, #wanted1, #p;"
                      "@#p st.release.gpu.b128 [#address], $3;");
    else if (ptx_has(opcode, "volatile"))
        emit(emitter, "fence.acq_rel.gpu; st.volatile.b128 [#address], $1;");
    else
        emit(emitter, "st.release.%s.b128 [#address], $%d;", ptx_has(opcode, "sys") ? "sys" : "gpu",
             1 + returns);
}

/*
 * In each round, every lane that still waits tries once, and gives the lock back before the vote.
 * A plain spin lock deadlocks here: ptxas may make the warp converge after the spin, for a later
 * barrier, so that a lane holds its lock while it waits for lanes that spin.
 */
bool lower_with_lock(struct emitter *emitter)
{
    const bool returns = ptx_opcode_is(emitter->opcode, "atom");
    emit_open(emitter);
    if (!find_lock(emitter, emitter->statement->operands[returns]))
        return false;
    emit(emitter, ".reg .b128 #old; .reg .b32 #team, #held; .reg .pred #waits;"
                  "activemask.b32 #team; mov.pred #waits, 1; #round: @!#waits bra #vote;"
                  "atom.acquire.gpu.global.cas.b32 #held, [#lock], 0, 1;"
                  "setp.ne.u32 #waits, #held, 0; @#waits bra #vote;");
    update_word(emitter, returns);
    emit(emitter, "st.release.gpu.global.b32 [#lock], 0;"
                  "#vote: vote.sync.any.pred #p, #waits, #team; @#p bra #round;");
    if (returns && !ptx_is(emitter->statement->operands[0], "_"))
        emit(emitter, "mov.b128 $0, #old;");
    emit_close(emitter);
    return true;
}
