/* Decodes an instruction as a step of a flow: integer arithmetic, memory access and control. */
#pragma once

#include "policy/code/sass/operands.h"
#include "policy/code/sass/operations.h"

static inline uint32_t sass_operation(const struct sass_decoder *at)
{
    return sass_field(at, 0, 9);
}

/* `step` starts as zeros. */
void sass_decode(struct sass_decoder *at, struct flow_step *step);

/* These two are quicker. The origins of the constant that the instruction reads, if any. */
uint32_t sass_constant_origins(const struct sass_decoder *at);

/*
 * The kind of a load or an atomic that is ordered with other blocks' stores; else STEP_NOTHING. An
 * atomic with the zero register as its operand counts as a load.
 */
enum step_kind sass_grid_access(const struct sass_decoder *at);
