#include "policy/code/sass/decode.h"

enum {
    UNIFORM_FORM = 0x80 /* in an opcode: the same operation on uniform registers */
};

static void set_result(struct flow_step *step, size_t index, struct flow_operand first,
                       uint32_t count)
{
    step->results[index].first = first.id;
    step->results[index].count = first.kind == OPERAND_REGISTER ? count : 0;
}

static void set_step(struct flow_step *step, enum step_kind kind, struct flow_operand a,
                     struct flow_operand b, struct flow_operand c)
{
    step->kind = kind;
    step->inputs[0] = a;
    step->inputs[1] = b;
    step->inputs[2] = c;
}

static void decode_sum(const struct sass_decoder *at, struct flow_step *step,
                       const struct sass_sources *in, bool has_third)
{
    const bool is_negated = sass_field(at, 72, 1) || (has_third && sass_field(at, 75, 1)) ||
                            (in->b.kind != OPERAND_NUMBER && sass_field(at, 63, 1));
    set_step(step, is_negated ? STEP_COMPUTE : STEP_SUM, in->a, in->b,
             has_third ? in->c : NO_OPERAND);
}

/* The operations that have a form for uniform registers. False for any other. */
static bool decode_arithmetic(const struct sass_decoder *at, uint32_t operation,
                              struct flow_step *step)
{
    const struct sass_sources in = sass_sources(at);
    const struct flow_operand result = sass_register(at, 16, at->is_uniform);
    const struct flow_operand flag = sass_predicate(at, 81, at->is_uniform);
    const struct flow_operand choice = sass_predicate(at, 87, at->is_uniform);
    set_result(step, 0, result, 1);
    switch (operation) {
    case MOV:
        if (sass_opcode(at->instruction) == 0x482) { /* a 64-bit number */
            set_step(step, STEP_SUM, sass_number(sass_field(at, 24, 32)), NO_OPERAND, NO_OPERAND);
            set_result(step, 0, result, 2);
            return true;
        }
        set_step(step, STEP_SUM, in.b, NO_OPERAND, NO_OPERAND);
        set_result(step, 0, result, 1 + sass_field(at, 80, 1));
        return true;
    case VOTE:
        set_step(step, STEP_COMPUTE, sass_predicate(at, 87, false), NO_OPERAND, NO_OPERAND);
        set_result(step, 1, flag, 1);
        return true;
    case SEL:
        set_step(step, STEP_COMPUTE, in.a, in.b, choice);
        return true;
    case ISETP:
        set_step(step, STEP_COMPARE, in.a, in.b, NO_OPERAND);
        step->inputs[3] = choice;
        step->inputs[4] =
            sass_field(at, 72, 1) ? sass_predicate(at, 68, at->is_uniform) : NO_OPERAND;
        step->origins = sass_field(at, 76, 3) % 3 == 2 ? 0 : FROM_ORDER; /* EQ is 2, NE is 5 */
        set_result(step, 0, flag, 1);
        set_result(step, 1, sass_predicate(at, 84, at->is_uniform), 1);
        return true;
    case IADD3:
        decode_sum(at, step, &in, true);
        set_result(step, 1, flag, 1);
        return true;
    case LEA:
        if (sass_field(at, 80, 1)) /* the high half */
            set_step(step, STEP_COMPUTE, in.a, in.b, in.c);
        else
            set_step(step, STEP_MULTIPLY_ADD, in.a, sass_number(1U << sass_field(at, 75, 5)), in.b);
        set_result(step, 1, flag, 1);
        return true;
    case LOP3:
        set_step(step, flag.kind == OPERAND_REGISTER ? STEP_COMPARE : STEP_COMPUTE, in.a, in.b,
                 in.c);
        step->inputs[3] = choice;
        set_result(step, 1, flag, 1);
        return true;
    case SHF:
        if (in.b.kind == OPERAND_NUMBER && !sass_field(at, 76, 1) && !sass_field(at, 80, 1))
            set_step(step, STEP_MULTIPLY_ADD, in.a, sass_number(1U << in.b.id % 32), NO_OPERAND);
        else
            set_step(step, STEP_COMPUTE, in.a, in.b, in.c);
        return true;
    case PRMT:
    case IMAD_HI:
        set_step(step, STEP_COMPUTE, in.a, in.b, in.c);
        return true;
    case PLOP3:
        set_step(step, STEP_COMPUTE, choice, sass_predicate(at, 77, at->is_uniform),
                 sass_predicate(at, 68, at->is_uniform || sass_field(at, 67, 1)));
        set_result(step, 0, flag, 1);
        set_result(step, 1, sass_predicate(at, 84, at->is_uniform), 1);
        return true;
    case IMAD:
    case IMAD_WIDE:
        set_step(step, sass_field(at, 75, 1) ? STEP_COMPUTE : STEP_MULTIPLY_ADD, in.a, in.b, in.c);
        set_result(step, 0, result, operation == IMAD ? 1 : 2);
        return true;
    default:
        return false;
    }
}

static uint32_t words_loaded(const struct sass_decoder *at)
{
    const uint32_t size = sass_field(at, 73, 3);
    return size < 5 ? 1 : size == 5 ? 2 : 4;
}

static struct flow_operand constant_loaded(const struct sass_decoder *at, uint32_t operation)
{
    return sass_constant(at, sass_field(at, operation == LDCU ? 37 : 38, 16), words_loaded(at));
}

static void decode_constant(const struct sass_decoder *at, uint32_t operation,
                            struct flow_step *step)
{
    const struct flow_operand index =
        operation == ULDC ? NO_OPERAND : sass_register(at, 24, operation == LDCU);
    set_step(step, STEP_SUM, constant_loaded(at, operation),
             index.kind == OPERAND_REGISTER ? index : NO_OPERAND, NO_OPERAND);
    set_result(step, 0, sass_register(at, 16, operation != LDC), words_loaded(at));
}

/* The other operations that set a register from registers or constants. */
static bool decode_value(const struct sass_decoder *at, uint32_t operation, struct flow_step *step)
{
    const struct sass_sources in = sass_sources(at);
    const struct flow_operand result = sass_register(at, 16, at->is_uniform);
    set_result(step, 0, result, 1);
    if (operation == IADD_OR_HFMA2 && at->arch >= 100) {
        decode_sum(at, step, &in, false);
        set_result(step, 0, result, 1 + sass_field(at, 73, 1));
        return true;
    }
    switch (operation) {
    case HFMA2: /* -0 * 0 + c is a way to load a number */
    case IADD_OR_HFMA2:
        set_step(step, STEP_MULTIPLY_ADD, in.a, in.b, in.c);
        return true;
    case VIADD:
    case UIADD3_64:
        decode_sum(at, step, &in, operation == UIADD3_64);
        set_result(step, 0, result, operation == VIADD ? 1 : 2);
        return true;
    case IMNMX:
    case VIMNMX:
        set_step(step, STEP_COMPUTE, in.a, in.b, NO_OPERAND);
        return true;
    case IABS:
    case UI2F:
    case UFLO:
    case UPOPC:
    case FLO:
    case F2I:
    case I2F:
    case MUFU:
    case POPC:
        set_step(step, STEP_COMPUTE, in.b, NO_OPERAND, NO_OPERAND);
        return true;
    case SHFL:
    case R2UR:
    case R2UR_BEFORE_90:
        set_step(step, STEP_SUM, sass_register(at, 24, false), NO_OPERAND, NO_OPERAND);
        set_result(step, 0, sass_register(at, 16, operation != SHFL), 1);
        return true;
    case S2R:
    case S2UR:
    case CS2R:
    case CS2UR:
        set_step(step, STEP_SUM, sass_special(at), NO_OPERAND, NO_OPERAND);
        set_result(step, 0, sass_register(at, 16, operation == S2UR || operation == CS2UR),
                   1 + sass_field(at, 80, 1));
        return true;
    case ULDC:
    case LDC:
    case LDCU:
        decode_constant(at, operation, step);
        return true;
    default:
        return false;
    }
}

static enum step_kind atomic_kind(const struct sass_decoder *at, uint32_t operation)
{
    static const uint8_t kinds[16] = {
        [0] = STEP_ATOMIC_ADD, [3 ... 4] = STEP_ATOMIC_ADD, [6] = STEP_ATOMIC_OR};
    if (operation == ATOM_CAS || operation == ATOMG_CAS)
        return STEP_ATOMIC_CAS;
    return kinds[sass_field(at, 87, operation == RED ? 3 : 4)] ?: STEP_STORE;
}

static bool is_atomic(uint32_t operation)
{
    return operation == ATOM || operation == ATOM_CAS || operation == RED || operation == ATOMG ||
           operation == ATOMG_CAS;
}

static bool is_seen_by_grid(const struct sass_decoder *at)
{
    return sass_grid_scopes(at->arch) >> sass_field(at, 77, 4) & 1;
}

static bool decode_access(const struct sass_decoder *at, uint32_t operation, struct flow_step *step)
{
    const bool is_load = operation == LD || operation == LDG;
    const bool is_store = operation == ST || operation == STG;
    if (!is_load && !is_store && !is_atomic(operation))
        return false;
    const bool has_uniform_base = sass_field(at, 91, 1);
    set_step(step, STEP_STORE, sass_register(at, 24, false),
             has_uniform_base ? sass_register(at, is_load ? 32 : 64, true) : NO_OPERAND,
             is_load ? NO_OPERAND : sass_register(at, 32, false));
    if (is_load) /* a generic address may be of shared or local memory */
        step->kind = is_seen_by_grid(at) ? STEP_FRESH_LOAD
                     : operation == LDG  ? STEP_LOAD
                                         : STEP_OPAQUE;
    else if (!is_store && is_seen_by_grid(at))
        step->kind = atomic_kind(at, operation);
    if (step->kind == STEP_ATOMIC_CAS)
        step->inputs[FLOW_DATA + 1] = sass_register(at, 64, false);
    /* From sm_100, the offset's top bit means something else in an atomic. */
    step->offset = (uint32_t)((int64_t)(at->instruction.low << 1) >> 41);
    set_result(step, 0, is_store || operation == RED ? NO_OPERAND : sass_register(at, 16, false),
               is_load ? words_loaded(at) : 1);
    return true;
}

static void decode_other(const struct sass_decoder *at, uint32_t operation, struct flow_step *step)
{
    set_result(step, 0, NO_OPERAND, 0);
    switch (operation) {
    case BRA: {
        const bool is_uniform = sass_opcode(at->instruction) == 0x547;
        step->kind = STEP_BRANCH;
        step->target = sass_target(at);
        step->inputs[0] = sass_predicate(at, is_uniform ? 24 : 87, is_uniform);
        /* The mode tests whether the warp has diverged. */
        step->is_conditional =
            step->inputs[0].kind == OPERAND_REGISTER || sass_field(at, 32, 2) > 1;
        break;
    }
    case CALL_RELATIVE:
        step->kind = STEP_CALL;
        step->target = sass_opcode(at->instruction) == 0x944 ? sass_target(at) : FLOW_NOWHERE;
        break;
    case BRX: /* where these go is not known */
    case BRXU:
    case EXIT:
    case RET:
        step->kind = STEP_EXIT;
        break;
    case BPT:
        step->kind = STEP_TRAP;
        break;
    case R2P:
        step->kind = STEP_OPAQUE;
        set_result(step, 0, (struct flow_operand){SASS_PREDICATES, .kind = OPERAND_REGISTER}, 7);
        break;
    case FSETP:
    case DSETP:
    case HSETP2:
        step->kind = STEP_OPAQUE;
        set_result(step, 0, sass_predicate(at, 81, false), 1);
        break;
    case NOP:
    case DEPBAR:
    case BAR:
    case STL:
    case STS:
    case CCTL:
    case MEMBAR:
    case ERRBAR:
        break;
    default:
        if (operation >= 0x140 && operation < 0x160) /* the other control instructions */
            break;
        step->kind = STEP_OPAQUE;
        set_result(step, 0, sass_register(at, 16, at->is_uniform),
                   operation == LDL || operation == LDS ? words_loaded(at) : 1);
    }
}

void sass_decode(struct sass_decoder *at, struct flow_step *step)
{
    const uint32_t operation = sass_operation(at);
    at->is_uniform = (operation >= UNIFORM_FORM && operation <= UPOPC) || operation == LDCU ||
                     (operation >= 0x050 && operation < 0x060);
    step->opcode = operation & ~(uint32_t)UNIFORM_FORM;
    step->guard_negated = sass_field(at, 15, 1);
    step->guard = sass_predicate(at, 12, at->is_uniform && step->opcode != VOTE);
    if (step->guard.kind != OPERAND_REGISTER) {
        step->guard = NO_OPERAND;
        if (step->guard_negated) /* never executed */
            return;
    }
    if (!decode_arithmetic(at, step->opcode, step) && !decode_value(at, operation, step) &&
        !decode_access(at, operation, step))
        decode_other(at, operation, step);
}

uint32_t sass_constant_origins(const struct sass_decoder *at)
{
    const uint32_t operation = sass_operation(at);
    const uint32_t form = sass_field(at, 9, 3);
    if (operation == LDC || operation == LDCU || operation == ULDC)
        return constant_loaded(at, operation).origins;
    return operation < LD && (form == 3 || form == 5)
               ? sass_constant(at, sass_field(at, 38, 16), 1).origins
               : 0;
}

enum step_kind sass_grid_access(const struct sass_decoder *at)
{
    const uint32_t operation = sass_operation(at);
    if ((operation != LD && operation != LDG && !is_atomic(operation)) || !is_seen_by_grid(at))
        return STEP_NOTHING;
    const enum step_kind kind = is_atomic(operation) ? atomic_kind(at, operation) : STEP_FRESH_LOAD;
    const bool changes_nothing = (kind == STEP_ATOMIC_ADD || kind == STEP_ATOMIC_OR) &&
                                 sass_register(at, 32, false).kind == OPERAND_NUMBER;
    return changes_nothing ? STEP_FRESH_LOAD : kind;
}
