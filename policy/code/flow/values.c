/* Follows a value back to where it comes from. */
#include "policy/code/flow/nodes.h"

enum {
    MAX_WRITERS = 8,
    MAX_DEPTH = 12 /* of the recursion in value_of(): the caller's stack may be small */
};

struct writers {
    uint32_t count; /* may exceed MAX_WRITERS */
    uint32_t steps[MAX_WRITERS];
};

/* The register's place among the step's results, or FLOW_NOWHERE. */
static uint32_t place_in(const struct flow_step *step, uint32_t id)
{
    for (size_t i = 0; i < COUNT_OF(step->results); i++) {
        if (id - step->results[i].first < step->results[i].count)
            return id - step->results[i].first;
    }
    return FLOW_NOWHERE;
}

static void visit_predecessors(struct flow *flow, uint32_t *list, uint32_t at)
{
    if (at && flow_falls_through(&flow->steps[at - 1]))
        flow_visit(flow, list, at - 1);
    for (uint32_t jump = flow->nodes[at].first_jump; jump != FLOW_NOWHERE && flow_spend(flow, 1);
         jump = flow->nodes[jump].next_jump)
        flow_visit(flow, list, jump);
}

/* Whether the writer is executed whenever the reader is. */
static bool always_precedes(const struct flow_step *writer, const struct flow_step *reader)
{
    return writer->guard.kind == OPERAND_NONE ||
           (reader->guard.kind == writer->guard.kind && reader->guard.id == writer->guard.id &&
            reader->guard_negated == writer->guard_negated);
}

static struct writers writers_of(struct flow *flow, uint32_t reader, uint32_t id)
{
    const uint32_t only = id < flow->register_count ? flow->only_writer[id] : FLOW_NOWHERE;
    if (only != SEVERAL_WRITERS)
        return (struct writers){only != FLOW_NOWHERE, {only}};
    struct writers found = {0};
    uint32_t list = FLOW_NOWHERE;
    flow->walk++;
    visit_predecessors(flow, &list, reader);
    while (list != FLOW_NOWHERE && flow_spend(flow, 1)) {
        const uint32_t at = list;
        list = flow->nodes[at].next_to_walk;
        const bool writes = place_in(&flow->steps[at], id) != FLOW_NOWHERE;
        if (writes)
            found.steps[found.count++ % MAX_WRITERS] = at;
        if (!writes || !always_precedes(&flow->steps[at], &flow->steps[reader]))
            visit_predecessors(flow, &list, at);
    }
    return found;
}

uint32_t flow_writer(struct flow *flow, uint32_t at, struct flow_operand operand)
{
    if (operand.kind != OPERAND_REGISTER)
        return FLOW_NOWHERE;
    const struct writers writers = writers_of(flow, at, operand.id);
    uint32_t first = FLOW_NOWHERE;
    flow->value_varies |= writers.count > 1;
    for (uint32_t i = 0; i < writers.count && i < MAX_WRITERS; i++)
        first = writers.steps[i] < first ? writers.steps[i] : first;
    return first;
}

static uint32_t mix(uint32_t a, uint32_t b)
{
    const uint64_t product = (((uint64_t)a << 32 | b) + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(product >> 32 ^ product);
}

/* A load of several fixed words is a copy of the first, with several results. */
static bool copies_fixed(const struct flow_step *step)
{
    return step->kind == STEP_SUM && step->inputs[0].kind == OPERAND_FIXED &&
           step->inputs[1].kind == OPERAND_NONE;
}

static uint32_t fixed_value(struct flow *flow, struct flow_operand operand, uint32_t place)
{
    flow->value_varies |= (operand.origins & (FROM_THREAD | FROM_BLOCK)) != 0;
    return operand.origins & (FROM_THREAD | FROM_BLOCK) ? 0 : mix(operand.id + place, 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static uint32_t value_of(struct flow *flow, uint32_t reader, struct flow_operand operand,
                         uint32_t depth)
{
    if (operand.kind != OPERAND_REGISTER)
        return operand.kind == OPERAND_FIXED ? fixed_value(flow, operand, 0) : operand.id;
    const uint32_t at = flow_writer(flow, reader, operand);
    if (at == FLOW_NOWHERE)
        return mix(operand.id, 1);
    const struct flow_step *step = &flow->steps[at];
    const uint32_t place = place_in(step, operand.id);
    if (copies_fixed(step))
        return fixed_value(flow, step->inputs[0], place);
    if (place || depth == MAX_DEPTH || step->kind < STEP_COMPUTE || step->kind > STEP_LOAD ||
        !flow_spend(flow, 1))
        return mix(at, 2 + place);
    uint32_t values[FLOW_INPUTS], sum = 0, mixed = mix(step->opcode, step->offset);
    for (size_t i = 0; i < FLOW_INPUTS; i++) {
        values[i] = value_of(flow, at, step->inputs[i], depth + 1);
        sum += values[i];
        mixed = mix(mixed, values[i]);
    }
    if (step->kind == STEP_MULTIPLY_ADD)
        return values[0] * values[1] + values[2];
    return step->kind == STEP_SUM ? sum : mixed;
}

uint32_t flow_value(struct flow *flow, uint32_t at, size_t input)
{
    return value_of(flow, at, flow->steps[at].inputs[input], 0);
}

static const struct flow_node *access_at(struct flow *flow, uint32_t at)
{
    struct flow_node *node = &flow->nodes[at];
    const struct flow_step *step = &flow->steps[at];
    if (node->has_address)
        return node;
    node->has_address = true;
    node->address = flow_value(flow, at, 0) + flow_value(flow, at, 1) + step->offset;
    flow->value_varies = false;
    if (step->kind == STEP_ATOMIC_ADD || step->kind == STEP_ATOMIC_OR)
        node->is_poll = flow_value(flow, at, FLOW_DATA) == 0 && !flow->value_varies;
    else if (step->kind == STEP_ATOMIC_CAS)
        node->is_poll = flow_value(flow, at, FLOW_DATA) == flow_value(flow, at, FLOW_DATA + 1);
    else
        node->is_poll = step->kind == STEP_FRESH_LOAD;
    return node;
}

uint32_t flow_address(struct flow *flow, uint32_t at)
{
    return access_at(flow, at)->address;
}

bool flow_is_poll(struct flow *flow, uint32_t at)
{
    const struct flow_step *step = &flow->steps[at];
    return step->kind >= STEP_FRESH_LOAD && step->kind <= STEP_ATOMIC_CAS &&
           access_at(flow, at)->is_poll;
}

struct slice {
    struct flow_sources sources;
    uint32_t list; /* steps whose inputs are still to be followed */
};

static void add_fixed(struct slice *slice, struct flow_operand operand, uint32_t place)
{
    slice->sources.origins |= operand.origins;
    if (operand.origins & FROM_ARGUMENT)
        slice->sources.arguments |= UINT64_C(1) << (operand.id + place) % 64;
}

static void add_operand(struct flow *flow, struct slice *slice, uint32_t reader,
                        struct flow_operand operand)
{
    if (operand.kind != OPERAND_REGISTER) {
        add_fixed(slice, operand, 0);
        return;
    }
    const struct writers writers = writers_of(flow, reader, operand.id);
    /* In machine code, a function's arguments arrive in registers. */
    if (!writers.count)
        slice->sources.origins |= flow->is_kernel ? FROM_UNKNOWN : FROM_ARGUMENT;
    if (writers.count > 1)
        slice->sources.origins |= writers.count > MAX_WRITERS ? FROM_UNKNOWN : FROM_CHOICE;
    for (uint32_t i = 0; i < writers.count && i < MAX_WRITERS; i++) {
        const uint32_t at = writers.steps[i];
        const struct flow_step *step = &flow->steps[at];
        if (copies_fixed(step)) {
            add_fixed(slice, step->inputs[0], place_in(step, operand.id));
        } else if (flow->nodes[at].slice != flow->slice) {
            flow->nodes[at].slice = flow->slice;
            flow->nodes[at].next_in_slice = slice->list;
            slice->list = at;
        }
    }
}

static uint32_t origin_of_read(struct flow *flow, uint32_t at)
{
    if (!flow->is_watching)
        return FROM_UNKNOWN;
    if (flow_is_poll(flow, at))
        return flow_address(flow, at) == flow->polled ? FROM_POLL : FROM_UNKNOWN;
    return flow->steps[at].kind == STEP_ATOMIC_ADD && flow_address(flow, at) == flow->counter
               ? FROM_ARRIVAL
               : FROM_UNKNOWN;
}

static struct flow_sources follow(struct flow *flow, struct slice *slice)
{
    while (slice->list != FLOW_NOWHERE && flow_spend(flow, 1)) {
        const uint32_t at = slice->list;
        const struct flow_step *step = &flow->steps[at];
        slice->list = flow->nodes[at].next_in_slice;
        slice->sources.origins |= step->origins;
        if (step->kind == STEP_OPAQUE) {
            slice->sources.origins |= FROM_UNKNOWN;
        } else if (step->kind > STEP_LOAD) {
            slice->sources.origins |= origin_of_read(flow, at);
        } else {
            for (size_t i = 0; i < FLOW_INPUTS; i++)
                add_operand(flow, slice, at, step->inputs[i]);
        }
    }
    return slice->sources;
}

struct flow_sources flow_inputs(struct flow *flow, uint32_t at, size_t first, size_t end)
{
    struct slice slice = {.list = FLOW_NOWHERE};
    flow->slice++;
    for (size_t i = first; i < end; i++)
        add_operand(flow, &slice, at, flow->steps[at].inputs[i]);
    return follow(flow, &slice);
}

struct flow_sources flow_condition(struct flow *flow, uint32_t at)
{
    const struct flow_step *step = &flow->steps[at];
    struct slice slice = {.list = FLOW_NOWHERE};
    flow->slice++;
    add_operand(flow, &slice, at, step->guard);
    if (step->is_conditional)
        add_operand(flow, &slice, at, step->inputs[0]);
    return follow(flow, &slice);
}

bool flow_was_source(const struct flow *flow, uint32_t step)
{
    return flow->nodes[step].slice == flow->slice;
}
