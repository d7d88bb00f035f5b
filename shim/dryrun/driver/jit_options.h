/* The options of the JIT compiler and linker. Nothing is compiled, so only their outputs matter. */
#pragma once

#include "shim/dryrun/driver/object.h"

/* Gives each log an empty text, and the time a zero. */
void jit_options_answer(unsigned int count, const CUjit_option *options, void **values);
