/* The tables of calls: one for each library, in the .def file of its name. */
#pragma once

#include "shim/dryrun/libraries/call.h"

/* What the tables say of this function. It is parsed once and kept. NULL if memory runs out. */
struct signature *tables_signature(struct export *export);
