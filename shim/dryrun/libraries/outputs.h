/* Fills a call's outputs, as their roles say. */
#pragma once

#include "shim/dryrun/libraries/call.h"

enum outcome outputs_fill(struct call *call);

/* The real call would now read a result from the device: counts as a read of an uncomputed one. */
void outputs_read_back(struct call *call);
