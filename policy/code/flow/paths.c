/*
 * A depth-first search, in which each step's outcome follows from those of its successors. An edge
 * back to a step that is still open closes a loop. Loops are taken to end, so it has no outcome.
 */
#include "policy/code/flow/paths.h"

#include "policy/code/flow/nodes.h"

enum outcome {
    UNSEEN,
    NO_OUTCOME,
    MISSES,
    REACHES
};

struct search {
    struct flow *flow;
    const struct path_question *question;
    bool has_trap;
    bool knows_loops;
    uint64_t loop_arguments; /* that decide how long the loops around the goals run */
};

static bool has_goal(const struct search *search, uint32_t first, uint32_t last)
{
    for (uint32_t at = first; at <= last && flow_spend(search->flow, 1); at++) {
        if (search->question->is_goal(search->flow, at, search->question->context))
            return true;
    }
    return false;
}

static uint64_t arguments_of_loop(struct flow *flow, uint32_t last)
{
    const uint32_t first = flow->steps[last].target;
    uint64_t arguments = flow_condition(flow, last).arguments;
    for (uint32_t at = first; at < last && flow_spend(flow, 1); at++) {
        const struct flow_step *step = &flow->steps[at];
        if (step->kind == STEP_EXIT || (step->kind == STEP_BRANCH && step->target > last))
            arguments |= flow_condition(flow, at).arguments;
    }
    return arguments;
}

static uint64_t loop_arguments(struct search *search)
{
    struct flow *flow = search->flow;
    for (uint32_t at = 0; !search->knows_loops && at < flow->count; at++) {
        const struct flow_step *step = &flow->steps[at];
        if (step->kind == STEP_BRANCH && step->target < at && has_goal(search, step->target, at) &&
            flow_reaches(flow, step->target, at))
            search->loop_arguments |= arguments_of_loop(flow, at);
    }
    search->knows_loops = true;
    return search->loop_arguments;
}

static bool goes_both_ways(struct search *search, uint32_t at)
{
    const struct path_question *question = search->question;
    if (!flow_is_guarded(&search->flow->steps[at]))
        return true;
    const struct flow_sources sources = flow_condition(search->flow, at);
    const enum branch_kind kind = question->branch_kind(sources.origins, question->context);
    if (kind == BRANCH_BY_ARGUMENT)
        return sources.arguments && !(sources.arguments & ~loop_arguments(search));
    return kind == BRANCH_BOTH_WAYS;
}

static enum outcome outcome_after(const struct flow *flow, uint32_t at, uint32_t which)
{
    const uint32_t successor = flow_successor(flow, at, which);
    return successor == FLOW_NOWHERE ? NO_OUTCOME : flow->nodes[successor].outcome;
}

static enum outcome outcome_at(struct search *search, uint32_t at)
{
    const struct flow *flow = search->flow;
    const struct flow_step *step = &flow->steps[at];
    const enum outcome passed = outcome_after(flow, at, 0);
    enum outcome taken = outcome_after(flow, at, 1);
    search->has_trap |= step->kind == STEP_TRAP;
    if (search->question->is_goal(search->flow, at, search->question->context))
        taken = REACHES;
    else if (step->kind == STEP_EXIT || (step->kind == STEP_BRANCH && step->target >= flow->count))
        taken = MISSES;
    else if (step->kind == STEP_CALL && taken == NO_OUTCOME && !flow_is_guarded(step))
        return NO_OUTCOME; /* the callee does not return */
    else if (step->kind == STEP_CALL && taken == MISSES)
        return passed;
    if (passed == NO_OUTCOME || taken == NO_OUTCOME || passed == taken)
        return passed == NO_OUTCOME ? taken : passed;
    return goes_both_ways(search, at) ? REACHES : MISSES;
}

static enum outcome search_paths(struct search *search)
{
    struct flow *flow = search->flow;
    struct flow_node *nodes = flow->nodes;
    if (!flow->count || !flow_spend(flow, flow->count))
        return MISSES;
    for (uint32_t at = 0; at < flow->count; at++)
        nodes[at].outcome = nodes[at].successors_seen = UNSEEN;
    nodes[0].parent = FLOW_NOWHERE;
    nodes[0].outcome = NO_OUTCOME;
    for (uint32_t at = 0; at != FLOW_NOWHERE;) {
        if (nodes[at].successors_seen == 2) {
            nodes[at].outcome = outcome_at(search, at);
            at = nodes[at].parent;
            continue;
        }
        const uint32_t next = flow_successor(flow, at, nodes[at].successors_seen++);
        if (next != FLOW_NOWHERE && nodes[next].outcome == UNSEEN) {
            nodes[next].outcome = NO_OUTCOME;
            nodes[next].parent = at;
            at = next;
        }
    }
    return nodes[0].outcome;
}

bool paths_lead_to_goal(struct flow *flow, const struct path_question *question)
{
    struct search search = {.flow = flow, .question = question};
    return search_paths(&search) == REACHES;
}

enum branch_kind paths_of_some_thread(uint32_t origins, const void *context)
{
    (void)context;
    if (origins & (FROM_UNKNOWN | FROM_WORKSPACE))
        return BRANCH_EITHER_WAY;
    return origins & (FROM_THREAD | FROM_BLOCK) ? BRANCH_BOTH_WAYS : BRANCH_BY_ARGUMENT;
}

static bool is_never_goal(struct flow *flow, uint32_t at, const void *context)
{
    (void)flow, (void)at, (void)context;
    return false;
}

bool paths_all_trap(struct flow *flow)
{
    const struct path_question question = {is_never_goal, paths_of_some_thread, NULL};
    struct search search = {.flow = flow, .question = &question};
    return search_paths(&search) == NO_OUTCOME && search.has_trap;
}

static bool is_step(struct flow *flow, uint32_t at, const void *step)
{
    (void)flow;
    return at == *(const uint32_t *)step;
}

bool paths_lead_to_step(struct flow *flow, uint32_t at)
{
    return paths_lead_to_goal(flow, &(struct path_question){is_step, paths_of_some_thread, &at});
}
