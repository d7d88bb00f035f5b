/* The findings on each kernel that can explain a later crash or hang of it. */
#pragma once

#include "policy/rules/rule.h"

/* Keeps a verdict on the running device, if its rule has TRAIT_MAY_CRASH or TRAIT_MAY_HANG. */
void likely_causes_note(const char *symbol, const struct verdict *verdict);

/* "rule: message" of the first with this trait, or NULL. It lasts as long as the process. */
const char *likely_causes_find(const char *symbol, enum rule_trait trait);
