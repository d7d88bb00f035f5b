#include "policy/fallback/swap_loop.h"

#include <stdio.h>

#include "policy/fallback/halves.h"

/*
 * A warp that has lost this many times in a row sleeps, longer each time. Sleeping sooner slows
 * mild contention, where the round trip is all the delay needed. See tests/bench/bench_atomics.py.
 */
enum {
    PATIENT_TRIES = 48,
    SLEEP_STEP_NS = 512,
    LONGEST_SLEEP_NS = 32768
};

static bool is(struct modifier_text modifier, const char *choices)
{
    return ptx_is_any(span_of(modifier.text + 1, strlen(modifier.text + 1)), choices);
}

static const char *space_name(const struct update *update)
{
    return update->space == SPACE_GLOBAL   ? ".global"
           : update->space == SPACE_SHARED ? ".shared"
                                           : "";
}

/* The scope and space of an atomic. Before sm_60 there is one scope, the widest that it has. */
static struct modifier_text place(const struct emitter *emitter, const struct update *update)
{
    struct modifier_text text;
    snprintf(text.text, sizeof text.text, "%s%s",
             emitter->arch >= 60 ? emit_scope_name(emitter, update->scope) : "",
             space_name(update));
    return text;
}

static bool is_native(const struct emitter *emitter, const struct update *update)
{
    const bool is_half = is(update->type, "f16|f16x2|bf16|bf16x2");
    if ((emitter->force && !is(update->operation, "cas")) ||
        (is_half && !is(update->operation, "add")))
        return false;
    return emitter->arch >= (is(update->type, "bf16|bf16x2") ? 90
                             : is(update->type, "f16|b16")   ? 70
                             : is(update->type, "f64|f16x2") ? 60
                                                             : PTX_OLDEST_ARCH);
}

static void emit_native(struct emitter *emitter, const struct update *update)
{
    emit(emitter, "%s%s%s%s%s %s[#address], #value%s;", update->returns ? "atom" : "red",
         place(emitter, update).text, update->operation.text,
         is(update->type, "f16|f16x2|bf16|bf16x2") ? ".noftz" : "", update->type.text,
         update->returns ? "#old, " : "", is(update->operation, "cas") ? ", #second" : "");
}

/* Global memory flushes f32 subnormals and shared memory keeps them. */
static void add_floats(struct emitter *emitter, const struct update *update, const char *old,
                       const char *value)
{
    if (update->space != SPACE_GENERIC) {
        emit(emitter, "add.rn%s.f32 #new, %s, %s;", update->space == SPACE_GLOBAL ? ".ftz" : "",
             old, value);
        return;
    }
    emit(emitter,
         "isspacep.global #q, #address; @#q add.rn.ftz.f32 #new, %s, %s;"
         "@!#q add.rn.f32 #new, %s, %s;",
         old, value, old, value);
}

static void add_doubles(struct emitter *emitter, const char *old, const char *value)
{
    emit(emitter, "add.rn.f64 #new, %s, %s;", old, value);
}

/* Sets #new to what the update leaves in a word that held `old`. May overwrite #q. */
static void combine(struct emitter *emitter, const struct update *update, const char *old,
                    const char *value)
{
    const char *name = update->operation.text + 1;
    if (is(update->type, "f16|f16x2|bf16|bf16x2"))
        half_apply(emitter,
                   &(struct half_operation){.name = name,
                                            .operand_count = 2,
                                            .is_bf16 = is(update->type, "bf16|bf16x2"),
                                            .is_pair = update->bits == 32},
                   "#new", (const char *const[]){old, value});
    else if (is(update->type, "f32"))
        add_floats(emitter, update, old, value);
    else if (is(update->type, "f64"))
        add_doubles(emitter, old, value);
    else if (is(update->operation, "exch"))
        emit(emitter, "mov.b%d #new, %s;", update->bits, value);
    else if (is(update->operation, "inc"))
        emit(emitter, "setp.ge.u32 #q, %s, %s; add.u32 #new, %s, 1; selp.b32 #new, 0, #new, #q;",
             old, value, old);
    else if (is(update->operation, "dec")) /* 0 - 1 wraps round, which covers that case too */
        emit(emitter, "sub.u32 #new, %s, 1; min.u32 #new, #new, %s;", old, value);
    else
        emit(emitter, "%s%s #new, %s, %s;", name, update->type.text, old, value);
}

static void load(struct emitter *emitter, const struct update *update, int bits, const char *to,
                 const char *address)
{
    if (emitter->arch >= 70)
        emit(emitter, "ld.relaxed%s.b%d %s, [%s];", place(emitter, update).text, bits, to, address);
    else
        emit(emitter, "ld.volatile%s.b%d %s, [%s];", space_name(update), bits, to, address);
}

/* Before sm_70 the narrowest swap takes the 32-bit word that encloses a 16-bit value. */
static void emit_enclosing_loop(struct emitter *emitter, const struct update *update)
{
    emit(emitter, ".reg .b64 #aligned; .reg .b32 #shift, #word, #part, #seen;"
                  "and.b64 #aligned, #address, -4; cvt.u32.u64 #shift, #address;"
                  "and.b32 #shift, #shift, 2; shl.b32 #shift, #shift, 3;");
    load(emitter, update, 32, "#seen", "#aligned");
    emit(emitter, "#retry: mov.b32 #word, #seen; shr.u32 #part, #word, #shift;"
                  "cvt.u16.u32 #old, #part;");
    if (is(update->operation, "cas"))
        emit(emitter, "setp.eq.b16 #q, #old, #value; selp.b16 #new, #second, #old, #q;");
    else
        combine(emitter, update, "#old", "#value");
    emit(emitter,
         "cvt.u32.u16 #part, #new; bfi.b32 #part, #part, #word, #shift, 16;"
         "atom%s.cas.b32 #seen, [#aligned], #word, #part; setp.ne.b32 #p, #seen, #word;"
         "@#p bra #retry;",
         place(emitter, update).text);
}

static void shuffle(struct emitter *emitter, int bits, const char *to, const char *from,
                    const char *lane)
{
    if (bits == 16)
        emit(emitter,
             "cvt.u32.u16 #lo, %s; shfl.sync.idx.b32 #lo, #lo, %s, 31, #team; cvt.u16.u32 %s, #lo;",
             from, lane, to);
    else if (bits == 32)
        emit(emitter, "shfl.sync.idx.b32 %s, %s, %s, 31, #team;", to, from, lane);
    else
        emit(emitter,
             "mov.b64 {#lo, #hi}, %s; shfl.sync.idx.b32 #lo, #lo, %s, 31, #team;"
             "shfl.sync.idx.b32 #hi, #hi, %s, 31, #team; mov.b64 %s, {#lo, #hi};",
             from, lane, lane, to);
}

/*
 * The lanes that arrive here together form a team, and stay together: every branch is decided by
 * a vote. Those with one address are peers. Their updates are applied in lane order to a copy of
 * the word, each lane keeping what it found there, and their leader swaps the outcome in. Sums are
 * never formed first, since floats would then round as in no serial order.
 */
static void emit_team_loop(struct emitter *emitter, const struct update *update)
{
    const int bits = update->bits;
    emit(emitter,
         ".reg .b32 #team, #peers, #self, #leader, #rest, #bit, #lane, #lo, #hi, #tries;"
         ".reg .b%d #base, #sum, #other; .reg .pred #leads;"
         "activemask.b32 #team; match.any.sync.b64 #peers, #address, #team;"
         "mov.u32 #self, %%lanemask_eq; bfind.u32 #leader, #peers; mov.u32 #tries, 0;"
         "shl.b32 #bit, 1, #leader; setp.eq.b32 #leads, #bit, #self;",
         bits);
    /* The leader acts for its peers, so their ordering has to pass through it. */
    if (update->order != ORDER_RELAXED)
        emit(emitter, "bar.warp.sync #team;");
    if (update->order & ORDER_RELEASE)
        emit_fence(emitter, update->scope);

    emit(emitter, "#round: ");
    shuffle(emitter, bits, "#base", "#seen", "#leader");
    emit(emitter,
         "mov.b%d #sum, #base; mov.b32 #rest, #peers;"
         "#peer: neg.s32 #bit, #rest; and.b32 #bit, #bit, #rest; bfind.u32 #lane, #bit;"
         "xor.b32 #rest, #rest, #bit;",
         bits);
    shuffle(emitter, bits, "#other", "#value", "#lane");
    combine(emitter, update, "#sum", "#other");
    emit(emitter,
         "setp.eq.b32 #p, #bit, #self; @#p mov.b%d #old, #sum;"
         "setp.ne.b32 #p, #bit, 0; @#p mov.b%d #sum, #new;"
         "setp.ne.b32 #p, #rest, 0; vote.sync.any.pred #p, #p, #team; @#p bra #peer;",
         bits, bits);
    emit(emitter,
         "@#leads atom%s.cas.b%d #seen, [#address], #base, #sum;"
         "setp.eq.and.b%d #p, #seen, #base, #leads; vote.sync.ballot.b32 #bit, #p, #team;"
         "and.b32 #bit, #bit, #peers; setp.ne.b32 #p, #bit, 0;"
         "@#p mov.b32 #peers, 0; @#p mov.pred #leads, 0;"
         "vote.sync.any.pred #p, #leads, #team; @!#p bra #won;",
         place(emitter, update).text, bits, bits);
    emit(emitter,
         "add.u32 #tries, #tries, 1; setp.le.u32 #p, #tries, %d; @#p bra #round;"
         "sub.u32 #bit, #tries, %d; mul.lo.u32 #bit, #bit, %d; min.u32 #bit, #bit, %d;"
         "nanosleep.u32 #bit; @#leads ",
         PATIENT_TRIES, PATIENT_TRIES, SLEEP_STEP_NS, LONGEST_SLEEP_NS);
    load(emitter, update, bits, "#seen", "#address");
    emit(emitter, "bra #round; #won: ");

    if (update->order & ORDER_ACQUIRE) {
        emit_fence(emitter, update->scope);
        emit(emitter, "bar.warp.sync #team;");
    }
}

/* Each thread first tries alone, which is all that happens without contention. */
static void emit_loop(struct emitter *emitter, const struct update *update)
{
    const int bits = update->bits;
    emit(emitter, ".reg .b%d #seen;", bits);
    load(emitter, update, bits, "#seen", "#address");
    emit(emitter, "#retry: mov.b%d #old, #seen;", bits);
    combine(emitter, update, "#old", "#value");
    emit(emitter, "atom%s.cas.b%d #seen, [#address], #old, #new; setp.eq.b%d #p, #seen, #old;",
         place(emitter, update).text, bits, bits);
    if (emitter->arch < 70) {
        emit(emitter, "@!#p bra #retry;");
        return;
    }
    emit(emitter, "@#p bra #done;");
    emit_team_loop(emitter, update);
    emit(emitter, "#done: ");
}

void emit_update(struct emitter *emitter, const struct update *update)
{
    if (is_native(emitter, update)) {
        emit_native(emitter, update);
        return;
    }
    emit(emitter, "{ .reg .b%d #new; .reg .pred #p, #q;", update->bits);
    if (update->bits == 16 && emitter->arch < 70)
        emit_enclosing_loop(emitter, update);
    else
        emit_loop(emitter, update);
    emit(emitter, "} ");
}
