/* What the stand-ins of libraries put in the log. */
#pragma once

#include "policy/rules/library_types.h"
#include "shim/dryrun/libraries/call.h"

/* Findings about this call on this device. */
void report_verdicts(const struct call *call, CUdevice device, const struct verdicts *verdicts);

/* The call computes in this type, which a target may lack. */
void report_type(const struct call *call, enum type_family family);

/* The real call would have launched kernels, which nobody has judged. */
void report_launches(const struct call *call);
