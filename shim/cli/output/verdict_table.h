/* Verdicts as text: one aligned line for each device, under the name of its input. */
#pragma once

#include "shim/cli/output/rows.h"

void verdict_table_write(struct text *out, struct verdict_list verdicts, bool colour);
