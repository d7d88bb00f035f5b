/* "target = 7.5 ; 8.0" is one device and a comment, which is seldom what was meant. */
#pragma once

#include "shim/common/options/options.h"
#include "shim/common/options/settings_file.h"

/* Warns if the current line, which has just set the option, ends in a comment that is an item. */
void cut_list_check(const struct options *options, enum option_id id,
                    const struct settings_file *file, const char *folder);
