/*
 * A command's output files take the place of the old ones only when it has succeeded. Until then
 * they have no name, so that no signal leaves anything behind. A pipe, a device or /dev/stdout is
 * written directly.
 */
#pragma once

#include "policy/base/base.h"

/* The descriptor to write to, which stays open until replacements_finish(); or -1 and errno. */
int replacement_open(const char *path);

/* Says that some write failed, so that no file is put in place. */
void replacements_abandon(void);

/*
 * Puts each file in place, with the old one's permissions. If `status` says that the command
 * failed, does so only if that replaces nothing. False, after saying why, if the files are not in
 * place; `status` then says that the command failed.
 */
bool replacements_finish(int *status);
