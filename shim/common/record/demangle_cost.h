/*
 * Whether libiberty's demangler will finish soon. It has no limit on its work, and a name of a few
 * hundred characters can keep it busy for years. Work that prints is bounded by the limit on a
 * name's length. These tests bound the work that prints nothing.
 */
#pragma once

#include <libiberty/demangle.h>

#include "policy/base/base.h"

/* The parser reads the template arguments in a conversion operator twice, at each level. */
bool demangle_parse_is_bounded(const char *symbol);

/* Only a parameter pack can be searched for, or printed, without any output. */
bool demangle_may_have_packs(const char *symbol);

/*
 * Changes a parsed name so that every part of it prints something: each empty pack gets `filler`
 * as an element. Returns how many characters a trial print of it may reach, or 0 for none.
 */
size_t demangle_prepare_trial(struct demangle_component *tree, struct demangle_component *filler);
