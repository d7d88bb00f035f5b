/* Numbers that look like the result of 32-bit arithmetic gone wrong. */
#pragma once

#include "policy/rules/rule.h"

/*
 * If `value` is just under 2^32, or that many elements of a usual size, the verdict says what it is
 * as a 32-bit int, and its fix starts with the overflow. Call it before the other fixes are added.
 */
void overflow_note(struct verdict *verdict, uint64_t value);
