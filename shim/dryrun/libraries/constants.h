/*
 * The constants of the libraries' headers, so that building cuvet needs none of them.
 * tests/frameworks/test_library_tables.py compares all of it with those headers.
 */
#pragma once

#include "policy/base/base.h"

enum {
#define CONSTANT(name, value) name = (value),
#define OUTPUT CONSTANT
#include "shim/dryrun/libraries/constants.def"
#undef CONSTANT
#undef OUTPUT
};
