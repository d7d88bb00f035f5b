/* Links a flow's steps into a graph. */
#include <stdlib.h>

#include "policy/code/flow/nodes.h"

enum {
    BUDGET_PER_STEP = 256
};

static void note_writer(struct flow *flow, uint32_t at)
{
    const struct flow_step *step = &flow->steps[at];
    for (size_t i = 0; i < COUNT_OF(step->results); i++) {
        const uint32_t first = step->results[i].first;
        for (uint32_t id = first; id - first < step->results[i].count && id < flow->register_count;
             id++)
            flow->only_writer[id] = flow->only_writer[id] == FLOW_NOWHERE ? at : SEVERAL_WRITERS;
    }
}

bool flow_link(struct flow *flow)
{
    flow->nodes = calloc(flow->count + 1, sizeof *flow->nodes);
    flow->only_writer = calloc(flow->register_count + 1, sizeof *flow->only_writer);
    if (!flow->nodes || !flow->only_writer)
        return false;
    flow->budget = (int64_t)flow->count * BUDGET_PER_STEP;
    for (uint32_t id = 0; id < flow->register_count; id++)
        flow->only_writer[id] = FLOW_NOWHERE;
    for (uint32_t at = 0; at < flow->count; at++)
        flow->nodes[at].first_jump = FLOW_NOWHERE;
    for (uint32_t at = 0; at < flow->count; at++) {
        note_writer(flow, at);
        const uint32_t target = flow_successor(flow, at, 1);
        if (target != FLOW_NOWHERE) {
            flow->nodes[at].next_jump = flow->nodes[target].first_jump;
            flow->nodes[target].first_jump = at;
        }
    }
    return true;
}

void flow_close(struct flow *flow)
{
    free(flow->steps);
    free(flow->nodes);
    free(flow->only_writer);
    *flow = (struct flow){0};
}

bool flow_reaches(struct flow *flow, uint32_t from, uint32_t to)
{
    uint32_t list = FLOW_NOWHERE;
    flow->walk++;
    flow_visit(flow, &list, from);
    while (list != FLOW_NOWHERE && flow_spend(flow, 1)) {
        const uint32_t at = list;
        if (at == to)
            return true;
        list = flow->nodes[at].next_to_walk;
        flow_visit(flow, &list, flow_successor(flow, at, 1));
        flow_visit(flow, &list, flow_successor(flow, at, 0));
    }
    return false;
}
