/*
 * Recognises a barrier across the grid. It starts from a spin: a short loop that polls memory.
 * Locks, look-back scans and work queues spin too, but only for a block that is already running.
 * A barrier differs in that every block announces its arrival, and every block then waits for all
 * the announcements:
 *
 * - on a counter that each block adds to;
 * - on an array in which each block sets its own flag;
 * - on a word that the last block to add to a counter sets; or
 * - on a word that one block sets after it has waited in one of the first two ways.
 */
#include "policy/code/flow/analyses.h"
#include "policy/code/flow/nodes.h"
#include "policy/code/flow/paths.h"

enum {
    MAX_SPINS = 32,
    BOUND_DISTANCE = 64, /* how far from a spin the test of an enclosing loop is looked for */
    ANY_COUNT = FROM_GRID | FROM_ARGUMENT,
    PER_BLOCK = FROM_BLOCK | FROM_UNKNOWN | FROM_WORKSPACE
};

struct spin {
    uint32_t poll, first, last; /* steps */
    uint32_t address;
};

struct spins {
    struct spin items[MAX_SPINS];
    size_t count;
};

/* The goals of a question: spins on one or two addresses, and writes to another. */
struct goals {
    const struct spins *spins;
    const struct spin *wait, *other_wait;
    const uint32_t *written;
    uint32_t last_by; /* a test of the arrival against these origins picks the last block */
};

static uint32_t address_origins(struct flow *flow, uint32_t at)
{
    return flow_inputs(flow, at, 0, FLOW_DATA).origins;
}

static bool is_write(struct flow *flow, uint32_t at)
{
    const struct flow_step *step = &flow->steps[at];
    return step->kind >= STEP_ATOMIC_ADD && step->kind <= STEP_STORE && !flow_is_poll(flow, at);
}

static bool writes_to(struct flow *flow, uint32_t at, uint32_t address)
{
    return flow_spend(flow, 1) && is_write(flow, at) && flow_address(flow, at) == address;
}

static void watch(struct flow *flow, uint32_t polled, uint32_t counter)
{
    flow->is_watching = true;
    flow->polled = polled;
    flow->counter = counter;
}

/* The first branch back, after the poll, that makes a loop around it. */
static bool find_loop(struct flow *flow, struct spin *spin)
{
    const uint32_t poll = spin->poll;
    for (uint32_t at = poll; at < flow->count && at - poll < FLOW_MAX_SPIN_STEPS; at++) {
        const struct flow_step *step = &flow->steps[at];
        if (step->kind == STEP_BRANCH && step->target <= poll &&
            flow_reaches(flow, step->target, poll)) {
            spin->first = step->target;
            spin->last = at;
            return at - step->target < FLOW_MAX_SPIN_STEPS;
        }
    }
    return false;
}

static bool is_spin(struct flow *flow, struct spin *spin)
{
    const enum step_kind kind = flow->steps[spin->poll].kind;
    if (kind < STEP_FRESH_LOAD || kind > STEP_ATOMIC_CAS || !find_loop(flow, spin) ||
        !flow_is_poll(flow, spin->poll))
        return false;
    spin->address = flow_address(flow, spin->poll);
    watch(flow, spin->address, spin->address);
    bool is_tested = false;
    for (uint32_t at = spin->first; at <= spin->last; at++) {
        if (writes_to(flow, at, spin->address))
            return false;
        if (!is_tested && flow->steps[at].kind >= STEP_BRANCH)
            is_tested = flow_condition(flow, at).origins & FROM_POLL;
    }
    return is_tested;
}

static bool is_goal(struct flow *flow, uint32_t at, const void *context)
{
    const struct goals *goals = context;
    if (!flow_has_address(&flow->steps[at]))
        return false;
    for (size_t i = 0; goals->wait && i < goals->spins->count; i++) {
        const struct spin *spin = &goals->spins->items[i];
        if (spin->poll == at)
            return spin->address == goals->wait->address ||
                   (goals->other_wait && spin->address == goals->other_wait->address);
    }
    return goals->written && writes_to(flow, at, *goals->written);
}

/* Asks whether some thread of every block gets there. */
static enum branch_kind branch_kind(uint32_t origins, const void *context)
{
    const struct goals *goals = context;
    if (origins & FROM_POLL) /* a spin's first test, which compilers move out of the loop */
        return BRANCH_BOTH_WAYS;
    if (origins & PER_BLOCK)
        return BRANCH_EITHER_WAY;
    if (origins & FROM_ARRIVAL)
        return origins & goals->last_by && !(origins & FROM_ORDER) ? BRANCH_BOTH_WAYS
                                                                   : BRANCH_EITHER_WAY;
    return origins & FROM_THREAD || !(origins & FROM_ARGUMENT) ? BRANCH_BOTH_WAYS
                                                               : BRANCH_BY_ARGUMENT;
}

static bool all_blocks_reach(struct flow *flow, struct goals goals)
{
    return paths_lead_to_goal(flow, &(struct path_question){is_goal, branch_kind, &goals});
}

/* The origins of all that the spin compares its poll with. */
static uint32_t goal_origins(struct flow *flow, const struct spin *spin)
{
    uint32_t origins = 0;
    for (uint32_t at = spin->first; at <= spin->last; at++) {
        const uint32_t compared =
            flow->steps[at].kind == STEP_COMPARE ? flow_inputs(flow, at, 0, 3).origins : 0;
        origins |= compared & FROM_POLL ? compared : 0;
    }
    return origins;
}

/* A lock that counts its readers is also taken back. */
static bool only_counts(struct flow *flow, uint32_t arrival)
{
    const uint32_t address = flow_address(flow, arrival);
    const uint32_t amount = flow_value(flow, arrival, FLOW_DATA);
    for (uint32_t at = 0; at < flow->count; at++) {
        if (flow->steps[at].kind != STEP_STORE && writes_to(flow, at, address) &&
            flow_value(flow, at, FLOW_DATA) != amount)
            return false;
    }
    return true;
}

static bool counts_all_blocks(struct flow *flow, const struct spin *spin, uint32_t arrival)
{
    const uint32_t amount = flow_inputs(flow, arrival, FLOW_DATA, FLOW_DATA + 1).origins;
    const uint32_t goal = goal_origins(flow, spin);
    if (amount & FROM_GRID && goal & FROM_ARRIVAL) /* the amounts add up to a power of two */
        return !((amount | goal) & FROM_UNKNOWN);
    if ((amount | goal) & PER_BLOCK || !goal)
        return false;
    /* Without gridDim, the caller of a function may be counting only a group of blocks. */
    return goal & FROM_GRID ||
           (flow->is_kernel && !(goal & FROM_ARRIVAL) && only_counts(flow, arrival));
}

static bool is_arrival(struct flow *flow, uint32_t at, const struct spin *spin)
{
    return flow->steps[at].kind == STEP_ATOMIC_ADD && is_write(flow, at) &&
           !(address_origins(flow, at) & (PER_BLOCK | FROM_THREAD)) &&
           flow_reaches(flow, at, spin->poll);
}

static bool gathers_counter(struct flow *flow, const struct spin *spin)
{
    if (address_origins(flow, spin->poll) & (PER_BLOCK | FROM_THREAD))
        return false;
    /* Where one block waits for the others, it need not count itself. */
    for (uint32_t at = 0; at < flow->count; at++) {
        if (writes_to(flow, at, spin->address) && flow->steps[at].kind == STEP_ATOMIC_ADD &&
            !(address_origins(flow, at) & (PER_BLOCK | FROM_THREAD)) &&
            counts_all_blocks(flow, spin, at))
            return true;
    }
    return false;
}

static bool is_bounded_by_grid(struct flow *flow, const struct spin *spin)
{
    for (uint32_t at = spin->first > BOUND_DISTANCE ? spin->first - BOUND_DISTANCE : 0;
         at < flow->count && at < spin->last + BOUND_DISTANCE; at++) {
        if (flow->steps[at].kind == STEP_COMPARE &&
            (flow_inputs(flow, at, 0, 3).origins & (FROM_GRID | PER_BLOCK)) == FROM_GRID)
            return true;
    }
    return false;
}

static bool gathers_flags(struct flow *flow, const struct spin *spin)
{
    const uint32_t origins = address_origins(flow, spin->poll);
    if (origins & PER_BLOCK || !(origins & (FROM_THREAD | FROM_CHOICE)))
        return false;
    for (uint32_t at = 0; at < flow->count; at++) {
        if (writes_to(flow, at, spin->address) &&
            (address_origins(flow, at) & PER_BLOCK) == FROM_BLOCK)
            return is_bounded_by_grid(flow, spin);
    }
    return false;
}

static bool writes_after(struct flow *flow, uint32_t step, uint32_t address)
{
    for (uint32_t at = 0; at < flow->count; at++) {
        if (writes_to(flow, at, address) && flow_reaches(flow, step, at))
            return true;
    }
    return false;
}

/* `gather` waits for the arrivals of all blocks, but not every block gets to it. */
static bool others_wait_for_leader(struct flow *flow, const struct spins *spins,
                                   const struct spin *gather)
{
    if (!all_blocks_reach(flow, (struct goals){spins, gather, .written = &gather->address}))
        return false;
    for (const struct spin *spin = spins->items; spin < spins->items + spins->count; spin++) {
        watch(flow, spin->address, gather->address);
        if (spin != gather && writes_after(flow, gather->poll, spin->address) &&
            all_blocks_reach(flow, (struct goals){spins, gather, .other_wait = spin}))
            return true;
    }
    return false;
}

static bool waits_for_arrivals(struct flow *flow, const struct spins *spins,
                               const struct spin *spin)
{
    watch(flow, spin->address, spin->address);
    if (!gathers_counter(flow, spin) && !gathers_flags(flow, spin))
        return false;
    if (!all_blocks_reach(flow, (struct goals){spins, spin, .last_by = FROM_GRID}))
        return others_wait_for_leader(flow, spins, spin);
    for (uint32_t at = 0; at < flow->count; at++) {
        if (writes_to(flow, at, spin->address) && flow_reaches(flow, at, spin->poll))
            return all_blocks_reach(flow, (struct goals){spins, .written = &spin->address});
    }
    return false;
}

static bool waits_for_last_arrival(struct flow *flow, const struct spins *spins,
                                   const struct spin *spin)
{
    if (address_origins(flow, spin->poll) & (PER_BLOCK | FROM_THREAD))
        return false;
    for (uint32_t at = 0; at < flow->count; at++) {
        if (!is_arrival(flow, at, spin))
            continue;
        const uint32_t counter = flow_address(flow, at);
        watch(flow, spin->address, counter);
        /* The word is written, but only by the block that a test of its arrival picks. */
        const struct goals by_last = {spins, .written = &spin->address, .last_by = ANY_COUNT};
        if (counter != spin->address && all_blocks_reach(flow, by_last) &&
            !all_blocks_reach(flow, (struct goals){spins, .written = &spin->address}) &&
            all_blocks_reach(flow, (struct goals){spins, .written = &counter}) &&
            all_blocks_reach(flow, (struct goals){spins, spin, .last_by = ANY_COUNT}))
            return true;
    }
    return false;
}

bool flow_waits_for_grid(struct flow *flow)
{
    struct spins spins = {.count = 0};
    for (uint32_t at = 0; at < flow->count && spins.count < MAX_SPINS; at++) {
        spins.items[spins.count] = (struct spin){.poll = at};
        if (is_spin(flow, &spins.items[spins.count]))
            at = spins.items[spins.count++].last; /* an unrolled spin repeats its poll */
    }
    bool waits = false;
    for (size_t i = 0; !waits && i < spins.count && flow_is_sure(flow); i++)
        waits = waits_for_arrivals(flow, &spins, &spins.items[i]) ||
                waits_for_last_arrival(flow, &spins, &spins.items[i]);
    flow->is_watching = false;
    return waits && flow_is_sure(flow);
}
