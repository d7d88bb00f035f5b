/* `audit --kernels`: each kernel of each image of a module. */
#pragma once

#include "policy/audit/survey.h"
#include "shim/cli/output/output.h"

void inventory_write(struct output *output, const char *object, const struct survey *survey);
