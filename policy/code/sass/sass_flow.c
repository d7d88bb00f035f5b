#include "policy/code/sass/sass_flow.h"

#include <stdlib.h>

#include "policy/code/flow/analyses.h"
#include "policy/code/sass/decode.h"

enum {
    RETURN_DISTANCE = 64 /* how far before a call its return address is looked for */
};

/* ptxas also uses the call instruction as a jump. Only a real call is given a return address. */
static bool has_return_address(const struct flow *flow, uint32_t call)
{
    for (uint32_t at = call; at-- > 0 && call - at < RETURN_DISTANCE;) {
        for (size_t i = 0; i < 3; i++) {
            const struct flow_operand input = flow->steps[at].inputs[i];
            if (input.kind == OPERAND_NUMBER &&
                input.id == (call + 1) * sizeof(struct sass_instruction))
                return true;
        }
    }
    return false;
}

static void decode_all(const struct sass_section *section, struct flow *flow)
{
    struct sass_decoder at = {.arch = section->arch};
    uint32_t last_outside_call = FLOW_NOWHERE;
    for (; at.index < flow->count; at.index++) {
        struct flow_step *step = &flow->steps[at.index];
        span_read(section->code, at.index * sizeof at.instruction, &at.instruction,
                  sizeof at.instruction);
        sass_decode(&at, step);
        if (step->kind == STEP_CALL && step->target == FLOW_NOWHERE)
            step->kind = STEP_NOTHING;
        else if (step->kind == STEP_CALL && !has_return_address(flow, at.index))
            step->kind = STEP_BRANCH;
        if (sass_operation(&at) == CALL_ABSOLUTE)
            last_outside_call = at.index;
    }
    /* Machine code does not show which call is which. An assertion's message is printed first. */
    if (section->asserts && last_outside_call != FLOW_NOWHERE)
        flow->steps[last_outside_call].kind = STEP_TRAP;
}

/* A whole-program build keeps callees in the kernel's section. Every cycle has a call backwards. */
static bool recurses(struct flow *flow)
{
    for (uint32_t at = 0; at < flow->count; at++) {
        const struct flow_step *step = &flow->steps[at];
        if (step->kind == STEP_CALL && step->target <= at && flow_reaches(flow, step->target, at))
            return true;
    }
    return false;
}

bool sass_may_wait(const struct sass_section *section)
{
    struct sass_decoder at = {.arch = section->arch};
    uint32_t last_poll = FLOW_NOWHERE, origins = 0;
    bool spins = false, counts = false;
    for (; span_read(section->code, at.index * sizeof at.instruction, &at.instruction,
                     sizeof at.instruction);
         at.index++) {
        const uint32_t operation = sass_operation(&at);
        origins |= sass_constant_origins(&at);
        if (operation == BRA && last_poll != FLOW_NOWHERE)
            spins |=
                sass_target(&at) <= last_poll && at.index - sass_target(&at) < FLOW_MAX_SPIN_STEPS;
        const enum step_kind access = sass_grid_access(&at);
        counts |= access == STEP_ATOMIC_ADD;
        if (access != STEP_NOTHING && operation != RED)
            last_poll = at.index;
    }
    return (counts && origins & FROM_WORKSPACE) ||
           (spins && (origins & FROM_GRID || (counts && section->is_kernel)));
}

bool sass_read_flow(const struct sass_section *section, struct kernel_control *control)
{
    const size_t count = section->code.size / sizeof(struct sass_instruction);
    if (!count || count > FLOW_MAX_STEPS)
        return true;
    struct flow flow = {.steps = calloc(count, sizeof *flow.steps),
                        .count = (uint32_t)count,
                        .register_count = SASS_REGISTER_COUNT,
                        .is_kernel = section->is_kernel};
    if (flow.steps)
        decode_all(section, &flow);
    const bool is_read = flow.steps && flow_link(&flow);
    if (is_read) {
        control->recurses = recurses(&flow);
        flow_describe(&flow, control);
    }
    flow_close(&flow);
    return is_read;
}
