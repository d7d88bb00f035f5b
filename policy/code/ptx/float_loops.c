/*
 * Finds a loop that compares, as floats, what a compare-and-swap returned with what it expected.
 * Registers that are copies of one another count as one value.
 */
#include "policy/code/ptx/faults.h"

#include "policy/base/array.h"

enum event_kind {
    EVENT_SWAP,    /* a: returned, b: expected */
    EVENT_EQUAL,   /* a == b as floats, which a NaN never meets */
    EVENT_WAY_OUT, /* a test of a and b that a NaN can meet: of their bits, or for NaN itself */
    EVENT_LOOP     /* a branch back; a: the number of events before its label */
};

struct event {
    enum event_kind kind;
    uint32_t a, b;
    uint32_t line;
};

enum {
    TAG_REGISTER,
    TAG_LABEL,
    MAX_LOOP_EVENTS = 256 /* how far from a swap its loop's tests are looked for */
};

struct loops {
    struct ptx_names names;
    uint32_t *links; /* by name: a register's copy, or the number of events before a label */
    size_t link_capacity;
    struct event *events;
    size_t event_count, event_capacity;
    bool failed;
};

static uint32_t name_id(struct loops *loops, struct span name, uint32_t tag)
{
    const size_t count = loops->names.count;
    const uint32_t id = ARRAY_RESERVE(loops->links, loops->link_capacity, count + 1)
                            ? ptx_names_add(&loops->names, name, tag)
                            : PTX_NO_NAME;
    if (id == count)
        loops->links[id] = id;
    loops->failed |= id == PTX_NO_NAME;
    return id;
}

static uint32_t value_of(const struct loops *loops, uint32_t id)
{
    while (loops->links[id] != id)
        id = loops->links[id] = loops->links[loops->links[id]];
    return id;
}

static void add_event(struct loops *loops, struct event event)
{
    if (ARRAY_RESERVE(loops->events, loops->event_capacity, loops->event_count + 1))
        loops->events[loops->event_count++] = event;
    else
        loops->failed = true;
}

static void add_pair(struct loops *loops, enum event_kind kind, struct span a, struct span b,
                     uint32_t line)
{
    const uint32_t first = name_id(loops, a, TAG_REGISTER);
    const uint32_t second = name_id(loops, b, TAG_REGISTER);
    add_event(loops, (struct event){kind, first, second, line});
}

static void note_copy(struct loops *loops, struct span to, struct span from)
{
    if (ptx_lexer_on(from, 0).token.kind != TOKEN_NAME)
        return;
    const uint32_t a = name_id(loops, to, TAG_REGISTER);
    const uint32_t b = name_id(loops, from, TAG_REGISTER);
    if (!loops->failed) {
        const uint32_t value = value_of(loops, b);
        loops->links[value_of(loops, a)] = value;
    }
}

static void note_test(struct loops *loops, const struct ptx_statement *statement,
                      const struct ptx_opcode *opcode)
{
    const struct span a = statement->operands[1], b = statement->operands[2];
    const bool same = a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
    if (!ptx_has(opcode, "f16|bf16|f32|f64")) {
        if (ptx_has(opcode, "eq|ne"))
            add_pair(loops, EVENT_WAY_OUT, a, b, statement->line);
    } else if (same || ptx_has(opcode, "nan|num") || ptx_starts(b, "0f7F800000") ||
               ptx_starts(b, "0d7FF0000000000000")) {
        add_pair(loops, EVENT_WAY_OUT, a, a, statement->line);
    } else if (ptx_has(opcode, "eq|neu")) {
        add_pair(loops, EVENT_EQUAL, a, b, statement->line);
    }
}

static void note_instruction(struct loops *loops, const struct ptx_statement *statement,
                             const struct ptx_form *form)
{
    const struct ptx_opcode *opcode = &form->opcode;
    const struct span *operands = statement->operands;
    const size_t count = statement->operand_count;
    if (count == 1 && ptx_opcode_is(opcode, "bra")) {
        const uint32_t label = ptx_names_find(&loops->names, operands[0], TAG_LABEL);
        if (label != PTX_NO_NAME && loops->links)
            add_event(loops, (struct event){EVENT_LOOP, loops->links[label], 0, statement->line});
    } else if (count == 2 && (ptx_opcode_is(opcode, "mov|abs") || /* isnan() goes through abs */
                              ptx_has(opcode, "f32.f16|f32.bf16"))) {
        note_copy(loops, operands[0], operands[1]);
    } else if (count == 2 && ptx_opcode_is(opcode, "testp")) {
        add_pair(loops, EVENT_WAY_OUT, operands[1], operands[1], statement->line);
    } else if (count >= 3 && ptx_opcode_is(opcode, "setp|set")) {
        note_test(loops, statement, opcode);
    } else if (count >= 4 && form->op_class == OP_ATOMIC && ptx_has(opcode, "cas") &&
               ptx_lexer_on(operands[2], 0).token.kind == TOKEN_NAME) {
        add_pair(loops, EVENT_SWAP, operands[0], operands[2], statement->line);
    }
}

/* The line of the float comparison in the innermost loop around a swap, or 0. */
static uint32_t judge_swap(const struct loops *loops, size_t swap)
{
    const struct event *events = loops->events;
    const size_t limit =
        (size_t)min64((int64_t)loops->event_count, (int64_t)swap + MAX_LOOP_EVENTS);
    size_t end = swap;
    while (end < limit && (events[end].kind != EVENT_LOOP || events[end].a > swap))
        end++;
    if (end == limit || swap - events[end].a > MAX_LOOP_EVENTS)
        return 0;
    const uint32_t returned = value_of(loops, events[swap].a);
    const uint32_t expected = value_of(loops, events[swap].b);
    uint32_t line = 0;
    for (const struct event *event = &events[events[end].a]; event < &events[end]; event++) {
        if (event->kind != EVENT_EQUAL && event->kind != EVENT_WAY_OUT)
            continue;
        const uint32_t a = value_of(loops, event->a), b = value_of(loops, event->b);
        const bool of_both = (a == returned && b == expected) || (a == expected && b == returned);
        if (event->kind == EVENT_WAY_OUT &&
            (of_both || (a == b && (a == returned || a == expected))))
            return 0;
        if (event->kind == EVENT_EQUAL && of_both && !line)
            line = event->line;
    }
    return line;
}

static uint32_t judge_function(struct loops *loops, const struct ptx_index *index,
                               const struct ptx_symbol *function)
{
    struct ptx_parser parser = ptx_parser_on(function->text, function->line);
    struct ptx_statement statement;
    loops->event_count = 0;
    while (!loops->failed && ptx_next(&parser, &statement, NULL) && statement.kind != PTX_END) {
        if (statement.kind == PTX_INSTRUCTION) {
            note_instruction(loops, &statement,
                             ptx_index_form(index, statement.word, statement.operand_count));
        } else if (statement.kind == PTX_LABEL) {
            const uint32_t label = name_id(loops, statement.word, TAG_LABEL);
            if (label != PTX_NO_NAME)
                loops->links[label] = (uint32_t)loops->event_count;
        }
    }
    uint32_t line = 0;
    for (size_t i = 0; i < loops->event_count && !loops->failed && !line; i++) {
        if (loops->events[i].kind == EVENT_SWAP)
            line = judge_swap(loops, i);
    }
    ptx_names_close(&loops->names);
    return line;
}

bool ptx_find_float_loops(const struct ptx_index *index, struct ptx_faults *faults,
                          struct error *error)
{
    struct loops loops = {0};
    for (size_t id = 0; id < index->symbol_count && !loops.failed; id++) {
        if (index->symbols[id].has_cas)
            faults[id].float_cas_line = judge_function(&loops, index, &index->symbols[id]);
    }
    free(loops.links);
    free(loops.events);
    return !loops.failed || error_set(error, "out of memory while reading PTX");
}
