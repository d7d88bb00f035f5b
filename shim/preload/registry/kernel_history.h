/* Which kernels ran, which were only ever refused, and which were never tried. */
#pragma once

#include "shim/common/options/string_list.h"

/* `object` is from object_names.h, or NULL. */
void kernel_history_note(const char *symbol, const char *object, bool ran);

/* Each appends symbols. The second reads the files of the objects that --only-object names. */
void kernel_history_never_ran(struct string_list *list);
void kernel_history_never_launched(struct string_list *list);
