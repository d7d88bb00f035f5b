/* The text that a driver keeps about its failed calls (cuLogsDumpToMemory, from CUDA 12.9). */
#pragma once

#include "policy/base/text.h"

/*
 * Appends what the driver said of the last call in `log` that returned `status` from `api`, on one
 * line. Appends nothing if it said only that.
 */
void driver_log_explanation(struct text *out, const char *log, const char *api, int32_t status);
