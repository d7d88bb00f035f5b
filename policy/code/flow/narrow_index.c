/* Finds a 32-bit multiple of blockIdx.x that is widened to make an address. */
#include "policy/code/flow/analyses.h"
#include "policy/code/flow/nodes.h"
#include "policy/code/flow/paths.h"

enum {
    MAX_DEPTH = 12,
    USUAL_WIDTH = 256 /* of a block, to put strides in order */
};

/*
 * A value as (per_block + per_thread * blockDim.x) * blockIdx.x + width * blockDim.x + constant,
 * plus a rest that does not depend on the block.
 */
struct terms {
    int64_t per_block, per_thread, width, constant;
    bool has_rest;
    bool is_other; /* it depends on the block in some other way */
};

static bool has_stride(const struct terms *terms)
{
    return terms->per_block || terms->per_thread;
}

static struct terms sum_of(struct terms a, struct terms b)
{
    struct terms sum = {a.per_block + b.per_block, a.per_thread + b.per_thread,
                        a.width + b.width,         a.constant + b.constant,
                        a.has_rest || b.has_rest,  a.is_other || b.is_other};
    /* This also keeps the next product within 64 bits. */
    if (max64(max64(sum.per_block, sum.per_thread), max64(sum.width, sum.constant)) > INT32_MAX)
        return (struct terms){.is_other = true};
    return sum;
}

static struct terms product_of(struct terms a, struct terms b)
{
    const struct terms index = has_stride(&b) ? b : a, factor = has_stride(&b) ? a : b;
    if (a.is_other || b.is_other || has_stride(&factor) ||
        (has_stride(&index) && (factor.has_rest || (index.per_thread && factor.width))))
        return (struct terms){.is_other = true};
    return (struct terms){
        .per_block = index.per_block * factor.constant,
        .per_thread = index.per_thread * factor.constant + index.per_block * factor.width,
        .width = index.width * factor.constant + index.constant * factor.width,
        .constant = index.constant * factor.constant,
        .has_rest = index.has_rest || factor.has_rest || (index.width && factor.width)};
}

static struct terms terms_of_leaf(struct flow_operand operand)
{
    if (operand.kind != OPERAND_FIXED)
        return operand.id <= INT32_MAX ? (struct terms){.constant = operand.id}
                                       : (struct terms){.has_rest = true};
    return (struct terms){.per_block = operand.id == FIXED_BLOCK_X,
                          .width = operand.id == FIXED_BLOCK_WIDTH,
                          .has_rest =
                              operand.id != FIXED_BLOCK_X && operand.id != FIXED_BLOCK_WIDTH};
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static struct terms terms_of(struct flow *flow, uint32_t reader, size_t input, uint32_t depth)
{
    const struct flow_operand operand = flow->steps[reader].inputs[input];
    if (operand.kind != OPERAND_REGISTER)
        return terms_of_leaf(operand);
    const uint32_t at = flow_writer(flow, reader, operand);
    if (at == FLOW_NOWHERE || depth == MAX_DEPTH || !flow_spend(flow, 1) ||
        (flow->steps[at].kind != STEP_SUM && flow->steps[at].kind != STEP_MULTIPLY_ADD))
        return (struct terms){.has_rest = true,
                              .is_other = flow_inputs(flow, reader, input, input + 1).origins &
                                          (FROM_BLOCK | FROM_UNKNOWN)};
    struct terms terms = terms_of(flow, at, 0, depth + 1);
    terms = (flow->steps[at].kind == STEP_SUM ? sum_of : product_of)(
        terms, terms_of(flow, at, 1, depth + 1));
    return sum_of(terms, terms_of(flow, at, 2, depth + 1));
}

static int64_t usual_stride(const struct terms *terms)
{
    return terms->is_other ? 0 : terms->per_block + terms->per_thread * USUAL_WIDTH;
}

/*
 * A test such as `i < n` can keep a larger multiple of i in range, whatever the grid. So the
 * stride that counts is the least one that the kernel tests.
 */
static struct terms least_tested(struct flow *flow, struct terms least)
{
    for (uint32_t at = 0; at < flow->count; at++) {
        for (size_t i = 0; flow->steps[at].kind == STEP_COMPARE && i < 2; i++) {
            const struct terms tested = terms_of(flow, at, i, 0);
            if (flow->steps[at].origins & FROM_ORDER && usual_stride(&tested) &&
                usual_stride(&tested) < usual_stride(&least))
                least = tested;
        }
    }
    return least;
}

static bool makes_address(struct flow *flow, uint32_t widening)
{
    for (uint32_t at = widening; at < flow->count && flow_spend(flow, 1); at++) {
        if (!flow_has_address(&flow->steps[at]))
            continue;
        flow_inputs(flow, at, 0, FLOW_DATA);
        if (flow_was_source(flow, widening) && paths_lead_to_step(flow, at))
            return true;
    }
    return false;
}

struct narrow_index flow_narrow_index(struct flow *flow)
{
    struct terms worst = {0};
    int64_t worst_share = 0; /* of its range, that each block takes */
    struct narrow_index index = {0};
    for (uint32_t at = 0; at < flow->count && flow_is_sure(flow); at++) {
        const struct flow_step *step = &flow->steps[at];
        const struct terms terms = step->widens ? terms_of(flow, at, 0, 0) : (struct terms){0};
        const int64_t share = usual_stride(&terms) * (step->is_signed ? 2 : 1);
        if (share > worst_share && makes_address(flow, at)) {
            worst = terms;
            worst_share = share;
            index = (struct narrow_index){.line = step->line, .is_signed = step->is_signed};
        }
    }
    worst = index.line ? least_tested(flow, worst) : worst;
    index.per_block = (uint32_t)worst.per_block;
    index.per_thread = (uint32_t)worst.per_thread;
    return flow_is_sure(flow) ? index : (struct narrow_index){0};
}
