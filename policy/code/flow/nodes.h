/* What the files of this folder keep for each step of a flow. */
#pragma once

#include "policy/code/flow/flow.h"

struct flow_node {
    uint32_t first_jump; /* the first step that branches here or calls here, or FLOW_NOWHERE */
    uint32_t next_jump;  /* the next step with the same target as this one */
    uint32_t walk, next_to_walk;
    uint32_t slice, next_in_slice;
    uint32_t address;
    bool has_address, is_poll; /* whether `address` and `is_poll` have been worked out; and that */

    /* For paths.c. */
    uint32_t parent;
    uint8_t outcome, successors_seen;
};

static inline bool flow_spend(struct flow *flow, uint32_t work)
{
    flow->budget -= work;
    return flow->budget >= 0;
}

static inline bool flow_is_guarded(const struct flow_step *step)
{
    return step->guard.kind != OPERAND_NONE || step->is_conditional;
}

static inline bool flow_falls_through(const struct flow_step *step)
{
    return step->kind < STEP_BRANCH || step->kind == STEP_CALL || flow_is_guarded(step);
}

/* The next step (0) or the target (1); FLOW_NOWHERE if control cannot go there. */
static inline uint32_t flow_successor(const struct flow *flow, uint32_t at, uint32_t which)
{
    const struct flow_step *step = &flow->steps[at];
    if (which == 0)
        return flow_falls_through(step) && at + 1 < flow->count ? at + 1 : FLOW_NOWHERE;
    return (step->kind == STEP_BRANCH || step->kind == STEP_CALL) && step->target < flow->count
               ? step->target
               : FLOW_NOWHERE;
}

/* Adds a step to the current walk's list, unless it has been in it. */
static inline void flow_visit(struct flow *flow, uint32_t *list, uint32_t at)
{
    if (at == FLOW_NOWHERE || flow->nodes[at].walk == flow->walk)
        return;
    flow->nodes[at].walk = flow->walk;
    flow->nodes[at].next_to_walk = *list;
    *list = at;
}

/* In `only_writer`, for a register that several steps set. */
#define SEVERAL_WRITERS (FLOW_NOWHERE - 1)
