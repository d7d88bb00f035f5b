/* Whether a function is sure to get to certain steps. Paths that end in a trap do not count. */
#pragma once

#include "policy/code/flow/flow.h"

enum branch_kind {
    BRANCH_BOTH_WAYS,  /* some thread goes each way, so one way that leads to a goal is enough */
    BRANCH_EITHER_WAY, /* all threads may go the same way, so both ways must lead to a goal */
    BRANCH_BY_ARGUMENT /* the latter, unless it only skips a loop around a goal that has no turns */
};

struct path_question {
    bool (*is_goal)(struct flow *flow, uint32_t at, const void *context);
    enum branch_kind (*branch_kind)(uint32_t origins, const void *context);
    const void *context;
};

bool paths_lead_to_goal(struct flow *flow, const struct path_question *question);

/* A `branch_kind` that asks whether some thread of a large grid gets there. */
enum branch_kind paths_of_some_thread(uint32_t origins, const void *context);

/* Whether there is a trap, and no way for a thread to end other than that. */
bool paths_all_trap(struct flow *flow);

/* Whether some thread of a large grid gets to this step. */
bool paths_lead_to_step(struct flow *flow, uint32_t at);
