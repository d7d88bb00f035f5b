/* From what a dry run showed to its row of the table. docs/check.md states the rules. */
#pragma once

#include "shim/cli/check/outcome.h"

/* Whether the program ran to its end on this target, which shows that it can do so dry. */
bool outcome_succeeded(const struct outcome *outcome);

/* Appends the reason. `another_succeeded`: outcome_succeeded() holds for some other target. */
enum result decide(const struct outcome *outcome, const struct device *device,
                   const struct options *options, bool another_succeeded, struct text *reason);
