/* Which kernels ran, which were only ever refused, and which were never tried. */
#pragma once

#include "shim/preload/log/journal.h"

/* `object` is from object_names.h, or NULL. */
void census_note(const char *symbol, const char *object, bool ran);

journal_census census_take;
