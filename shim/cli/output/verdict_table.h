/* Verdicts as text: an aligned line for each device, and a matrix for packages or many inputs. */
#pragma once

#include "shim/cli/output/rows.h"

void verdict_table_write(struct text *out, struct verdict_list verdicts, bool colour);
